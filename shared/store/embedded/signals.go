package embedded

import (
	"context"
	"time"

	"talaria/shared/store"
)

// The kinds of row in the signals table.
const (
	kindDoorbell = "doorbell"
	kindAlarm    = "alarm"
	kindEvent    = "event"
)

// signals is the sending side of the queue, the timers and the bus.
type signals struct{ db *DB }

func (s signals) Ring(ctx context.Context, bell store.Doorbell) error {
	bell.Format = store.Format
	body := store.Encode(bell)
	if knocks, handled := s.db.knocks.Load(string(body)); handled && bell.Errand {
		select {
		case knocks.(chan struct{}) <- struct{}{}:
		default:
		}
	}
	return s.send(ctx, kindDoorbell, body)
}

func (s signals) Publish(ctx context.Context, event store.Event) error {
	event.Format = store.Format
	return s.send(ctx, kindEvent, store.Encode(event))
}

func (s signals) send(ctx context.Context, kind string, body []byte) error {
	defer s.db.wake()
	return s.db.exec(ctx, "INSERT INTO signals (kind, body, ready_ms) VALUES (?, ?, ?)", kind, string(body), time.Now().UnixMilli())
}

func (s signals) Set(ctx context.Context, key store.Key, at time.Time) error {
	if err := key.Validate(); err != nil {
		return err
	}
	defer s.db.wake()
	roundedUp := at.Add(time.Millisecond - 1).UnixMilli()
	return s.db.exec(ctx, `INSERT INTO signals (kind, body, ready_ms) SELECT ?1, ?2, ?3
		WHERE NOT EXISTS (SELECT 1 FROM signals WHERE kind = ?1 AND body = ?2 AND ready_ms = ?3)`,
		kindAlarm, string(store.Encode(store.Alarm{Format: store.Format, Key: key})), roundedUp)
}

// wake makes every Serve of this process look for work now.
func (db *DB) wake() {
	db.mu.Lock()
	defer db.mu.Unlock()
	close(db.changed)
	db.changed = make(chan struct{})
}

func (db *DB) nextWake() <-chan struct{} {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.changed
}
