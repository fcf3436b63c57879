package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/engine/deliver"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

type fault int

const (
	none fault = iota
	killBefore
	killAfter
	failBefore
	// failAfter applies the call and loses its answer.
	failAfter
	// landLate fails now and applies the call later.
	landLate
	// double applies the call twice and reports the second answer, as an SDK's retry would.
	double
	stallBefore
	stallAfter
	// lose drops a doorbell or timer, and tears a read.
	lose
	faultKinds
)

var errInjected = errors.New("injected fault")

func (f fault) String() string {
	return [...]string{"none", "killed before", "killed after", "failed before", "failed after", "landed late", "doubled", "stalled before", "stalled after", "lost"}[f]
}

// worker is one process, which serves one invocation at a time. Once it is dead, nothing that it tries has any effect.
type worker struct {
	*world
	// life ends when it dies.
	life     context.Context
	kill     context.CancelFunc
	dead     atomic.Bool
	host     *agent.Host
	contexts conversation.ContextCache
}

func (w *world) newWorker() *worker {
	life, kill := context.WithCancel(context.Background())
	return &worker{world: w, life: life, kill: kill, contexts: conversation.ContextCache{MaxBytes: 1 << 20}}
}

func (w *worker) die() error {
	w.dead.Store(true)
	w.kill()
	return errInjected
}

// io makes one outside call, through whatever fault the schedule picks for it.
func (w *worker) io(name string, call func(fault) error) error {
	if w.dead.Load() {
		return errInjected
	}
	f, delay := w.pick(name)
	time.Sleep(delay % (20 * time.Millisecond))
	switch f {
	case killBefore:
		return w.die()
	case failBefore:
		return errInjected
	case stallBefore:
		time.Sleep(delay)
	case landLate:
		if !slices.Contains([]string{"commit", "add", "blob put"}, name) {
			return errInjected
		}
		w.background.Go(func() {
			time.Sleep(delay % (300 * time.Millisecond))
			_ = call(f)
		})
		return errInjected
	case double:
		if slices.Contains([]string{"commit", "blob put", "ring", "publish"}, name) {
			_ = call(f)
		}
	}
	if w.dead.Load() {
		return errInjected
	}
	err := call(f)
	switch f {
	case killAfter:
		return w.die()
	case failAfter:
		return errInjected
	case stallAfter:
		time.Sleep(delay)
	}
	return err
}

type faultyTable struct {
	store.Table
	w *worker
}

func (t faultyTable) Get(ctx context.Context, key store.Key) (item store.Item, err error) {
	err = t.w.io("get", func(fault) error {
		item, err = t.Table.Get(ctx, key)
		return err
	})
	return item, err
}

func (t faultyTable) Query(ctx context.Context, query store.Query) (items []store.Item, err error) {
	err = t.w.io("query", func(f fault) error {
		if items, err = t.Table.Query(ctx, query); err == nil {
			items = t.w.tear(query, items, f == lose)
		}
		return err
	})
	return items, err
}

// tear returns a read that is no snapshot: a journal short of its last entry,
// or a conversation with inbox items that have since been consumed.
func (w *world) tear(query store.Query, items []store.Item, torn bool) []store.Item {
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Contains(query.Partition, "/journal/") {
		if torn && len(items) > 0 {
			return items[:len(items)-1]
		}
		return items
	}
	earlier := w.lastRead[query.Partition]
	w.lastRead[query.Partition] = items
	if !torn {
		return items
	}
	items = slices.Clone(items)
	for _, old := range earlier {
		if strings.HasPrefix(old.Sort, "in/") && !slices.ContainsFunc(items, func(i store.Item) bool { return i.Key == old.Key }) {
			items = append(items, old)
		}
	}
	slices.SortFunc(items, func(a, b store.Item) int { return strings.Compare(a.Sort, b.Sort) })
	return items
}

func (t faultyTable) Commit(ctx context.Context, writes ...store.Write) error {
	if t.w.sabotage != nil {
		writes = slices.Clone(writes)
		for i := range writes {
			t.w.sabotage(&writes[i])
		}
	}
	return t.w.io("commit", func(fault) error {
		err := t.Table.Commit(context.WithoutCancel(ctx), writes...)
		if err == nil {
			t.w.noteReplies(writes)
		}
		return err
	})
}

func (t faultyTable) Add(ctx context.Context, add store.Addition) (int64, error) {
	add.Bounded = add.Bounded && !t.w.unbounded
	var count atomic.Int64 // A call that lands late outlives this one.
	err := t.w.io("add", func(fault) error {
		now, err := t.Table.Add(context.WithoutCancel(ctx), add)
		count.Store(now)
		return err
	})
	return count.Load(), err
}

func (w *world) noteReplies(writes []store.Write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range writes {
		if write.Op == store.OpPut && strings.HasPrefix(write.Item.Sort, "out/") {
			reply, _ := store.Decode[conversation.Reply](write.Item.Data)
			if w.stored += reply.Text; reply.Warns {
				w.stored += "\n\n" + deliver.MissedLine
			}
		}
	}
}

type faultyBlobs struct {
	store.Blobs
	w *worker
}

func (b faultyBlobs) Get(ctx context.Context, name string) (blob store.Blob, err error) {
	err = b.w.io("blob get", func(fault) error {
		blob, err = b.Blobs.Get(ctx, name)
		return err
	})
	return blob, err
}

func (b faultyBlobs) Put(ctx context.Context, name string, data []byte, when store.BlobCondition) (string, error) {
	var tag atomic.Pointer[string]
	tag.Store(new(string))
	err := b.w.io("blob put", func(fault) error {
		stored, err := b.Blobs.Put(context.WithoutCancel(ctx), name, data, when)
		tag.Store(&stored)
		return err
	})
	return *tag.Load(), err
}

func (b faultyBlobs) List(ctx context.Context, prefix string) (blobs []store.BlobInfo, err error) {
	err = b.w.io("blob list", func(fault) error {
		blobs, err = b.Blobs.List(ctx, prefix)
		return err
	})
	return blobs, err
}

func (b faultyBlobs) Delete(ctx context.Context, name string) error {
	return b.w.io("blob delete", func(fault) error { return b.Blobs.Delete(ctx, name) })
}

type faultySignals struct{ w *worker }

func (s faultySignals) Ring(ctx context.Context, bell store.Doorbell) error {
	return s.w.io("ring", func(f fault) error {
		if f == lose {
			return nil
		}
		return s.w.store.Queue.Ring(ctx, bell)
	})
}

func (s faultySignals) Set(ctx context.Context, key store.Key, at time.Time) error {
	return s.w.io("timer", func(f fault) error {
		if f == lose {
			return nil
		}
		return s.w.store.Timers.Set(ctx, key, at)
	})
}

func (s faultySignals) Publish(ctx context.Context, event store.Event) error {
	return s.w.io("publish", func(f fault) error {
		if f == lose {
			return nil
		}
		return s.w.store.Bus.Publish(ctx, event)
	})
}

func (w *worker) faultyStore() store.Store {
	signals := faultySignals{w}
	return store.Store{
		Table: faultyTable{w.store.Table, w}, Blobs: faultyBlobs{w.store.Blobs, w}, Queue: signals, Timers: signals, Bus: signals, Secrets: w.store.Secrets,
	}
}

func (w *worker) conversations() *conversation.Store {
	return &conversation.Store{Agent: agentName, Store: w.faultyStore(), Contexts: &w.contexts}
}
