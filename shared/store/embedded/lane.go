package embedded

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"talaria/shared/store"
)

// errandWorkers attend to doorbells that have found no worker.
const errandWorkers = 16

// A lane delivers one kind of signal, so that long turns cannot hold up alarms, and decides whose turn it is.
type lane struct {
	kind    string
	workers int
	// describe is false for a signal that is not this process's.
	describe        func(body string) (claim, bool)
	deliver, attend func(ctx context.Context, body string) error

	// attended holds, for each body that waits, the newest of its signals that has had an errand. Only dispatch touches it.
	attended map[string]int64

	mu sync.Mutex
	// busy holds the bodies that have a worker or an errand. The rest counts workers.
	busy                       map[string]bool
	total, background, errands int
	byAgent                    map[string]int
	// served is when each agent last got a worker, counted in starts.
	served map[string]int64
	starts int64
}

// claim is a body's wish for a worker.
type claim struct {
	body, agent string
	background  bool
	newest      int64
	// ahead counts the workers that its agent would have before it.
	ahead int
}

func newLane[T any](kind string, workers int, handle func(context.Context, T) error, describe func(T) (claim, bool)) *lane {
	return &lane{
		kind: kind, workers: workers, deliver: decoding(handle),
		busy: map[string]bool{}, byAgent: map[string]int{}, served: map[string]int64{},
		describe: func(body string) (claim, bool) {
			signal, err := store.Decode[T]([]byte(body))
			if err != nil { // It may be a newer release's, so it is left alone.
				return claim{}, false
			}
			return describe(signal)
		},
	}
}

func decoding[T any](handle func(context.Context, T) error) func(context.Context, string) error {
	if handle == nil {
		return nil
	}
	return func(ctx context.Context, body string) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		signal, err := store.Decode[T]([]byte(body))
		if err != nil {
			return err
		}
		return handle(ctx, signal)
	}
}

func (l *lane) isBusy(body string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.busy[body]
}

// rank sorts claims that come oldest first: people before background work, and then the agents in turn.
func (l *lane) rank(claims []claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := map[claim]int{}
	for i, c := range claims {
		line := claim{agent: c.agent, background: c.background}
		claims[i].ahead = l.byAgent[c.agent] + earlier[line]
		earlier[line]++
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		if a.background != b.background {
			if a.background {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(a.ahead, b.ahead), cmp.Compare(l.served[a.agent], l.served[b.agent]))
	})
}

// hasRoom keeps half the workers from background work, and a quarter from any one hosted agent.
func (l *lane) hasRoom(c claim) (worker, errand bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	worker = l.total < l.workers && (!c.background || l.background < max(l.workers/2, 1)) &&
		(c.agent == store.HostAgent || l.byAgent[c.agent] < max(l.workers*3/4, 1))
	return worker, l.attend != nil && l.errands < errandWorkers && l.attended[c.body] != c.newest
}

// occupy counts a worker or an errand until leave is called.
func (l *lane) occupy(c claim, worker bool) (leave func()) {
	count := func(delta int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.busy[c.body] = true; delta < 0 {
			delete(l.busy, c.body)
		}
		if !worker {
			l.errands += delta
			return
		}
		l.total, l.byAgent[c.agent] = l.total+delta, l.byAgent[c.agent]+delta
		if c.background {
			l.background += delta
		}
		if delta > 0 {
			l.starts++
			l.served[c.agent] = l.starts
		}
	}
	count(1)
	return func() { count(-1) }
}
