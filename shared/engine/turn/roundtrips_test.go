package turn_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/channel"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

// On a fake clock, the time that passes counts the round trips that were waited on one after another.
const trip = time.Millisecond

type slowTable struct {
	store.Table
	mu     sync.Mutex
	loaded bool
}

func (s *slowTable) Get(ctx context.Context, key store.Key) (store.Item, error) {
	time.Sleep(trip)
	return s.Table.Get(ctx, key)
}

func (s *slowTable) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	s.mu.Lock()
	poll := s.loaded && query.Partition == "main/conversation/"+scope
	s.loaded = true
	s.mu.Unlock()
	if !poll {
		time.Sleep(trip)
	}
	return s.Table.Query(ctx, query)
}

func (s *slowTable) Commit(ctx context.Context, writes ...store.Write) error {
	time.Sleep(trip)
	return s.Table.Commit(ctx, writes...)
}

func (s *slowTable) Add(ctx context.Context, add store.Addition) (int64, error) {
	time.Sleep(trip)
	return s.Table.Add(ctx, add)
}

func TestAWarmTurnWaitsOnFewRoundTrips(t *testing.T) {
	var marks []time.Time
	table := &slowTable{}
	setup := agenttest.Setup{
		Script: func(r modeltest.Request) modeltest.Reply {
			marks = append(marks, time.Now())
			if r.Last().Role == model.User {
				return modeltest.Call("todo", `{"todos":[]}`)
			}
			return modeltest.Reply{Text: "ok"}
		},
		YAML: `model_prices: {"custom:test": {input: 1, output: 1}}`,
		Options: func(o *agent.Options) {
			table.Table, o.Store.Table = o.Store.Table, table
		},
	}
	world(t, setup, func(t *testing.T, w *agenttest.World) {
		w.Chat.Fault = func(channel.Outgoing) (bool, error) {
			marks = append(marks, time.Now())
			return true, nil
		}
		w.Ask("warm up")
		for name, before := range map[string]func(){
			"the next turn":      func() {},
			"after an idle hour": func() { w.Pass(2 * time.Hour) },
			"a new session":      func() { w.Ask("/new") },
		} {
			before()
			w.Send(w.Input(owner, "go"))
			table.loaded, marks = false, []time.Time{time.Now()}
			w.Settle()
			for i, limit := range []time.Duration{4, 4, 1} {
				got := marks[i+1].Sub(marks[i]) / trip
				t.Logf("%s, stretch %d: %d round trips", name, i+1, got)
				if got > limit {
					t.Errorf("%s: stretch %d waited on %d round trips, limit %d", name, i+1, got, limit)
				}
			}
		}
	})
}
