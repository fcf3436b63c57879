package scheduler

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// slowQueue takes a second for each ring, and leaves the item overdue.
type slowQueue struct {
	mu   sync.Mutex
	rung map[string]bool
}

func (q *slowQueue) Ring(_ context.Context, bell store.Doorbell) error {
	time.Sleep(time.Second)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.rung[bell.Agent+"/"+bell.Conversation] = true
	return nil
}

func TestASweepThatRunsOutOfTimeReachesEveryAgentAndLaterOnesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, queue := inmemory.New().Store, &slowQueue{rung: map[string]bool{}}
		st.Queue = queue
		for agent, count := range map[string]int{"busy": 150, "quiet": 1} {
			for i := range count {
				key := store.Key{Partition: store.Partition(agent, conversation.RecordKind, fmt.Sprint(i)), Sort: "head"}
				if err := st.Table.Commit(t.Context(), store.Put(store.Item{Key: key, Due: time.Now()})); err != nil {
					t.Fatal(err)
				}
			}
		}
		for range 60 {
			delete(queue.rung, "quiet/0")
			ctx, cancel := context.WithTimeout(t.Context(), 11*time.Second)
			err := New(st, slog.New(slog.DiscardHandler)).Sweep(ctx)
			if err == nil || !strings.Contains(err.Error(), "of 151 overdue items left") || ctx.Err() != nil || !queue.rung["quiet/0"] {
				t.Fatalf("the sweep gave %v, its context %v; the quiet agent was rung: %t", err, ctx.Err(), queue.rung["quiet/0"])
			}
			cancel()
		}
		if len(queue.rung) != 151 {
			t.Errorf("only %d of 151 conversations were ever rung", len(queue.rung))
		}
	})
}
