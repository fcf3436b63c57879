package embedded

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"talaria/shared/store"
)

const (
	// pollEvery is how late a timer, or another process's signal, may be noticed.
	pollEvery  = 200 * time.Millisecond
	cleanEvery = time.Hour
	// After maxFailures a signal is dropped, and the sweep finds whatever it stood for.
	maxFailures = 20
	firstDelay  = 250 * time.Millisecond
	maxDelay    = time.Minute
	// signalLife is how long a signal that no process takes is kept, as on SQS.
	signalLife = 14 * 24 * time.Hour

	defaultWorkers = 64
	// sideWorkers handle alarms, and as many handle events.
	sideWorkers = 8
)

// Handlers receive what Serve delivers. A kind whose handler is nil is left for another process.
// A handler that fails or panics is called again later.
type Handlers struct {
	Doorbell func(context.Context, store.Doorbell) error
	Alarm    func(context.Context, store.Alarm) error
	Event    func(context.Context, store.Event) error
	// Takes, if set, picks the doorbells that this process answers.
	Takes func(store.Doorbell) bool
	// Workers is how many doorbells are answered at once; the default is 64.
	Workers int
	// Errand, if set, gets one look at each doorbell that has to wait for a worker. The doorbell stays.
	Errand func(context.Context, store.Doorbell) error
	// Log, if set, is told of failures.
	Log *slog.Logger
}

// Serve delivers signals until ctx ends, then waits for the running handlers, whose context is ctx.
// A conversation has one handler at a time across all processes. Failures of the database are
// logged and outlived; the error is that of a database which cannot be used from the start, or proves damaged.
func (db *DB) Serve(ctx context.Context, handlers Handlers) error {
	if err := db.clean(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	log := cmp.Or(handlers.Log, slog.New(slog.DiscardHandler))
	lanes := handlers.lanes()
	server := &server{db: db, log: log}
	defer server.running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	poll, cleaning := time.NewTicker(pollEvery), time.NewTicker(cleanEvery)
	defer poll.Stop()
	defer cleaning.Stop()
	for {
		if damage := db.damage.Load(); damage != nil {
			return *damage
		}
		woken := db.nextWake()
		for _, lane := range lanes {
			server.report(ctx, server.dispatch(ctx, lane))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-cleaning.C:
			server.report(ctx, db.clean(ctx))
		case <-woken:
		case <-poll.C:
		}
	}
}

// clean removes expired items, and signals that no process has wanted.
func (db *DB) clean(ctx context.Context) error {
	now := time.Now()
	return errors.Join(
		db.exec(ctx, "DELETE FROM items WHERE expires_s <= ?", now.Unix()),
		db.exec(ctx, "DELETE FROM signals WHERE ready_ms < ?", now.Add(-signalLife).UnixMilli()),
	)
}

func (h Handlers) lanes() []*lane {
	doorbells := newLane(kindDoorbell, cmp.Or(max(h.Workers, 0), defaultWorkers), h.Doorbell, func(bell store.Doorbell) (claim, bool) {
		return claim{agent: bell.Agent, background: bell.Background()}, h.Takes == nil || h.Takes(bell)
	})
	doorbells.attend = decoding(h.Errand)
	alarms := newLane(kindAlarm, sideWorkers, h.Alarm, func(alarm store.Alarm) (claim, bool) {
		agent, _, _ := alarm.Key.Split()
		return claim{agent: agent}, true
	})
	events := newLane(kindEvent, sideWorkers, h.Event, func(event store.Event) (claim, bool) { return claim{agent: event.Agent}, true })
	return slices.DeleteFunc([]*lane{doorbells, alarms, events}, func(l *lane) bool { return l.deliver == nil })
}

type server struct {
	db      *DB
	log     *slog.Logger
	running sync.WaitGroup
	// lastReport keeps a lasting fault from being logged at every poll.
	lastReport time.Time
}

func (s *server) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && time.Since(s.lastReport) > time.Minute {
		s.lastReport = time.Now()
		s.log.Error("cannot look for work", "error", err)
	}
}

// waiting lists, in the order in which they should get a worker, the ready bodies that this process takes and is not handling.
func (s *server) waiting(ctx context.Context, lane *lane) ([]claim, error) {
	ready, err := selectAll(ctx, s.db, func(rows *sql.Rows) (c claim, err error) {
		err = rows.Scan(&c.body, &c.newest)
		return c, err
	}, "SELECT body, max(id) FROM signals WHERE kind = ? AND ready_ms <= ? GROUP BY body ORDER BY min(id)", lane.kind, time.Now().UnixMilli())
	var claims []claim
	attended := map[string]int64{}
	for _, row := range ready {
		if id, ok := lane.attended[row.body]; ok {
			attended[row.body] = id
		}
		if lane.isBusy(row.body) {
			continue
		}
		if c, taken := lane.describe(row.body); taken {
			c.body, c.newest = row.body, row.newest
			claims = append(claims, c)
		}
	}
	lane.attended = attended
	lane.rank(claims)
	return claims, err
}

// dispatch starts a handler for each ready body that nobody is handling, or an errand if there is no room for one.
// Equal bodies share a lock, and the doorbells of one conversation are equal.
func (s *server) dispatch(ctx context.Context, lane *lane) error {
	claims, err := s.waiting(ctx, lane)
	for _, c := range claims {
		worker, errand := lane.hasRoom(c)
		if !worker && !errand {
			continue
		}
		unlock, err := s.db.lock(fmt.Sprintf("%s-%.16x", lane.kind, sha256.Sum256([]byte(c.body))), false)
		if errors.Is(err, errLocked) {
			continue
		}
		if err != nil {
			return s.db.explain(err)
		}
		if !worker {
			lane.attended[c.body] = c.newest
		}
		leave := lane.occupy(c, worker)
		s.running.Go(func() {
			defer func() { unlock(); leave(); s.db.wake() }()
			if worker {
				s.handle(ctx, lane, c.body)
			} else if err := lane.attend(ctx, c.body); err != nil && ctx.Err() == nil {
				s.log.Warn("an errand is left to its doorbell", "error", err)
			}
		})
	}
	return err
}

func (s *server) handle(ctx context.Context, lane *lane, body string) {
	knocks := make(chan struct{}, 1)
	s.db.knocks.Store(body, knocks)
	defer s.db.knocks.Delete(body)
	err := s.deliverOldest(store.WithKnocks(ctx, knocks), lane, body)
	if err == nil || ctx.Err() != nil {
		return
	}
	// The signal is still ready, so keeping its lock for a while is the only back-off left.
	s.log.Error("cannot settle a "+lane.kind, "error", err)
	select {
	case <-time.After(5 * time.Second):
	case <-ctx.Done():
	}
}

// deliverOldest needs the body's lock. The row stays until its handler succeeds, so a crash loses nothing.
func (s *server) deliverOldest(ctx context.Context, lane *lane, body string) error {
	var id, failures int64
	err := s.db.sql.QueryRowContext(ctx, "SELECT id, failures FROM signals WHERE kind = ? AND body = ? AND ready_ms <= ? ORDER BY id LIMIT 1",
		lane.kind, body, time.Now().UnixMilli()).Scan(&id, &failures)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // another worker finished it before the lock was taken
	}
	if err != nil {
		return s.db.explain(err)
	}
	if err := lane.deliver(ctx, body); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.log.Error("handling a "+lane.kind+" failed", "error", err, "attempt", failures+1)
		if failures+1 < maxFailures {
			again := time.Now().Add(min(firstDelay<<failures, maxDelay))
			return s.db.exec(ctx, "UPDATE signals SET failures = failures + 1, ready_ms = ? WHERE id = ?", again.UnixMilli(), id)
		}
	}
	return s.db.exec(context.WithoutCancel(ctx), "DELETE FROM signals WHERE id = ?", id)
}
