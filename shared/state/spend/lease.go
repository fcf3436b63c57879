package spend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"talaria/shared/store"
)

const (
	// LeaseKind is the part of a partition name that marks the leases of running calls.
	LeaseKind = "calls"

	beatEvery = 5 * time.Second
	// fastestOutput, in tokens a second, bounds what a model can have written before its worker died.
	fastestOutput = 400

	leaseLifetime = 8 * 24 * time.Hour
)

// The versions of a lease and of a ledger entry.
const unsettled, closed = 1, 2

// lease says that a reservation is in all its counters, and when its call was last seen running. Whoever closes
// the lease gives back what was not used: the call's own worker by deleting it, any other by filling in Charged.
type lease struct {
	Entry Entry `json:"entry"`
	Caps  []Cap `json:"caps"`
	// OutputPrice is in millionths of a dollar a token.
	OutputPrice float64   `json:"output_price,omitempty"`
	Alive       time.Time `json:"alive"`
	Charged     Entry     `json:"charged,omitzero"`
}

func (l *Ledger) leaseKey(id string) store.Key {
	return store.Key{Partition: store.Partition(l.Config.Agent, LeaseKind), Sort: id}
}

// estimate is the most that the call can have cost, if its worker died before the next beat.
func (ls lease) estimate() Entry {
	e := ls.Entry
	written := int(math.Ceil((ls.Alive.Sub(e.Time).Round(time.Second) + beatEvery).Seconds() * fastestOutput))
	unwritten := max(e.Output-written, 0)
	e.Output, e.MicroUSD = e.Output-unwritten, e.MicroUSD-int64(ls.OutputPrice*float64(unwritten))
	e.Pending, e.Estimated = false, true
	return e
}

// heartbeat renews a hold's lease beside its call.
type heartbeat struct {
	stop    chan struct{}
	beating sync.WaitGroup
}

func (h *Hold) startBeating(ctx context.Context, call Call) {
	ls := lease{Entry: h.entry, Caps: h.caps}
	if call.Price != nil {
		ls.OutputPrice = call.Price.Output
	}
	beat := &heartbeat{stop: make(chan struct{})}
	h.beat = beat
	beat.beating.Go(func() {
		for next, first := time.Tick(beatEvery), true; time.Since(ls.Entry.Time) < longestCall; first = false {
			ls.Alive = time.Now().UTC()
			write := store.Put(store.Item{Key: h.ledger.leaseKey(ls.Entry.ID), Version: unsettled, Data: store.Encode(ls), Expires: ls.Alive.Add(leaseLifetime)})
			if write = write.IfVersion(unsettled); first {
				write = write.IfAbsent()
			}
			_ = h.ledger.Table.Commit(ctx, write) // With no lease, a call that dies stays charged in full.
			select {
			case <-next:
			case <-beat.stop:
				return
			case <-ctx.Done():
				return
			}
		}
	})
}

// closeLease returns what the counters hold for the call: its reservation, or an estimate if it was taken for dead.
func (h *Hold) closeLease(ctx context.Context) (counted Entry, err error) {
	if h.beat == nil {
		return h.entry, nil
	}
	close(h.beat.stop)
	h.beat.beating.Wait()
	const tries = 3
	key := h.ledger.leaseKey(h.entry.ID)
	for range tries {
		if err = h.ledger.Table.Commit(ctx, store.Delete(key).IfVersion(unsettled)); err == nil {
			return h.entry, nil
		}
		switch ls, version, readErr := store.Load[lease](ctx, h.ledger.Table, key); {
		case readErr == nil && version == 0:
			return h.entry, nil
		case readErr == nil && version == closed:
			return ls.Charged, nil
		}
	}
	return Entry{}, err
}

// Recover charges the unsettled calls of a turn an estimate in place of their reservations. It is for the worker that has
// taken the turn over. Missed beats alone would not do: a call may run on while its worker cannot reach the table.
func (l *Ledger) Recover(ctx context.Context, conversation, turn string) error {
	leases, err := store.List[lease](ctx, l.Table, store.Query{Partition: l.leaseKey("").Partition})
	if err != nil {
		return fmt.Errorf("list the running calls: %w", err)
	}
	for _, ls := range leases {
		if ls.Charged.ID == "" && ls.Entry.Turn == turn && ls.Entry.Conversation == conversation {
			if failure := l.writeOff(ctx, ls); !errors.Is(failure, store.ErrConflict) { // Otherwise someone else has closed it.
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (l *Ledger) writeOff(ctx context.Context, ls lease) error {
	ls.Charged = ls.estimate()
	// It is kept for as long as a worker that only stalled might still come to settle.
	tombstone := store.Item{Key: l.leaseKey(ls.Entry.ID), Version: closed, Data: store.Encode(ls), Expires: time.Now().Add(24 * time.Hour)}
	if err := l.Table.Commit(ctx, store.Put(tombstone).IfVersion(unsettled), l.put(ls.Entry).IfVersion(unsettled)); err != nil {
		return err
	}
	_, err := l.shift(ctx, ls.Caps, ls.Entry, ls.Charged)
	return errors.Join(err, l.Table.Commit(ctx, l.put(ls.Charged).IfVersion(unsettled)))
}
