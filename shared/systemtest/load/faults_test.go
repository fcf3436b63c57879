package load

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"talaria/shared/channel"
	"talaria/shared/store"
)

var errInjected = errors.New("injected fault")

// dice decides what fails. It is seeded, but the order in which goroutines throw it is not.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
	thrown map[string]int
}

func (d *dice) oneIn(n int, fault string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	hit := d.random.IntN(n) == 0
	if hit {
		d.thrown[fault]++
	}
	return hit
}

func (d *dice) upTo(span time.Duration) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Duration(d.random.Int64N(int64(span)))
}

// mortal cancels some workers part of the way through.
func (d *dice) mortal(work func(context.Context, store.Doorbell) error) func(context.Context, store.Doorbell) error {
	return func(ctx context.Context, bell store.Doorbell) error {
		if d.oneIn(10, "worker cancelled") {
			doomed, cancel := context.WithCancel(ctx)
			defer cancel()
			defer time.AfterFunc(d.upTo(2*time.Second), cancel).Stop()
			return work(doomed, bell)
		}
		return work(ctx, bell)
	}
}

func (d *dice) send(channel.Outgoing) (shown bool, err error) {
	switch {
	case d.oneIn(30, "send limited"):
		return false, &channel.RateLimitError{Wait: d.upTo(20 * time.Second)}
	case d.oneIn(30, "send failed"):
		return false, errInjected
	case d.oneIn(30, "send unconfirmed"):
		return true, errInjected
	}
	return true, nil
}

// throttled refuses some calls, and loses the answer to some commits.
type throttled struct {
	store.Table
	*dice
}

func (t throttled) refuses() bool { return t.oneIn(100, "storage throttled") }

func (t throttled) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if t.refuses() {
		return store.Item{}, errInjected
	}
	return t.Table.Get(ctx, key)
}

func (t throttled) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	if t.refuses() {
		return nil, errInjected
	}
	return t.Table.Query(ctx, query)
}

func (t throttled) Add(ctx context.Context, add store.Addition) (int64, error) {
	if t.refuses() {
		return 0, errInjected
	}
	return t.Table.Add(ctx, add)
}

func (t throttled) Commit(ctx context.Context, writes ...store.Write) error {
	if t.refuses() {
		return errInjected
	}
	err := t.Table.Commit(ctx, writes...)
	if t.oneIn(100, "commit unconfirmed") {
		return errInjected
	}
	return err
}
