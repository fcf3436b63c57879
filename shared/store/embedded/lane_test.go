package embedded

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/store"
)

// calls notes "agent/conversation" for each doorbell that a handler gets.
type calls struct {
	mu   sync.Mutex
	seen []string
}

func (c *calls) taking(length time.Duration) func(context.Context, store.Doorbell) error {
	return func(ctx context.Context, bell store.Doorbell) error {
		c.mu.Lock()
		c.seen = append(c.seen, bell.Agent+"/"+bell.Conversation)
		c.mu.Unlock()
		select {
		case <-time.After(length):
		case <-ctx.Done():
		}
		return nil
	}
}

func (c *calls) after(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.seen)
}

func ring(t *testing.T, db *DB, names ...string) {
	t.Helper()
	for _, name := range names {
		agent, conversation, _ := strings.Cut(name, "/")
		must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: agent, Conversation: conversation}))
	}
}

func TestPeopleComeFirstAndAgentsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, worked := open(t, tempPath(t)), &calls{}
		ring(t, db, "ann/job:1", "ann/review:all", "bob/batch:1", "ann/person:1", "ann/person:2", "ann/person:3", "bob/person:1", "main/group:1")
		serve(t, db, Handlers{Workers: 1, Doorbell: worked.taking(time.Second)})
		want := []string{"ann/person:1", "bob/person:1", "main/group:1", "ann/person:2", "ann/person:3", "bob/batch:1", "ann/job:1", "ann/review:all"}
		if got := worked.after(time.Minute); !slices.Equal(got, want) {
			t.Errorf("the order was %q, want %q", got, want)
		}
	})
}

func TestNeitherJobsNorOneHostedAgentTakeEveryWorker(t *testing.T) {
	for crowd, want := range map[string]int{"main/job:": 4, "guest/person:": 6} {
		synctest.Test(t, func(t *testing.T) {
			db, worked := open(t, tempPath(t)), &calls{}
			serve(t, db, Handlers{Workers: 8, Doorbell: worked.taking(time.Hour)})
			for i := range 12 {
				ring(t, db, fmt.Sprint(crowd, i))
			}
			synctest.Wait()
			ring(t, db, "other/person:1")
			if got := worked.after(0); len(got) != want+1 || got[want] != "other/person:1" {
				t.Errorf("started %q, want %d of the crowd and then the other person", got, want)
			}
		})
	}
}

func TestADoorbellThatFindsNoWorkerGetsOneErrandAndStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, worked, attended := open(t, tempPath(t)), &calls{}, &calls{}
		serve(t, db, Handlers{Workers: 1, Doorbell: worked.taking(time.Minute), Errand: attended.taking(0)})
		ring(t, db, "main/a", "main/a", "main/b")
		attended.after(5 * time.Second)
		ring(t, db, "main/b")
		if got := attended.after(5 * time.Second); !slices.Equal(got, []string{"main/b", "main/b"}) {
			t.Errorf("errands were run for %q, want one for each ring of the conversation that waits", got)
		}
		if got := worked.after(time.Hour); len(got) != 4 {
			t.Errorf("workers got %q, want all four doorbells", got)
		}
	})
}

func TestAnErrandKnocksAtItsConversationsWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, knocked := open(t, tempPath(t)), &calls{}
		serve(t, db, Handlers{Doorbell: func(ctx context.Context, bell store.Doorbell) error {
			select {
			case <-store.Knocks(ctx):
				return knocked.taking(0)(ctx, bell)
			case <-ctx.Done():
				return nil
			}
		}})
		ring(t, db, "main/a", "main/b")
		synctest.Wait()
		ring(t, db, "main/a")
		must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "b", Errand: true}))
		if got := knocked.after(0); !slices.Equal(got, []string{"main/b"}) {
			t.Errorf("knocks reached %q", got)
		}
	})
}
