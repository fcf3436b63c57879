package spend_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/spend"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
	"talaria/shared/systemtest/agenttest"
)

// killDuringCalls starts a worker for each doorbell, and kills them all two seconds later.
func killDuringCalls(t *testing.T, w *agenttest.World, bells []store.Doorbell) {
	table := &mortal{Table: w.Store.Table}
	table.life.Store(1 << 30)
	options := agent.Options{Store: w.Store.Store, Configs: w, HTTP: w.Model.Client, Log: slog.New(slog.DiscardHandler), Senders: map[string]channel.Sender{agenttest.PlatformName: w.Chat}}
	options.Store.Table = table
	ctx, kill := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	for _, bell := range bells {
		workers.Go(func() { _ = agent.NewHost(options).Work(ctx, bell) })
	}
	time.Sleep(2 * time.Second)
	table.life.Store(0)
	kill()
	workers.Wait()
}

func TestTwoKillsDoNotUseUpTheDay(t *testing.T) {
	script := modeltest.Sequence(modeltest.Reply{Text: "ok", Delay: 10 * time.Second})
	world(t, agenttest.Setup{Script: script, YAML: priced + "model: {max_tokens: 32000}"}, func(t *testing.T, w *agenttest.World) {
		today := func() (budget, usage string) {
			amount := regexp.MustCompile(`Today: (\$[\d.]*\d)`)
			return amount.FindStringSubmatch(w.Ask("/budget"))[1], amount.FindStringSubmatch(w.Ask("/usage"))[1]
		}
		for i := range 6 {
			w.Send(w.Input(fmt.Sprint("p", i), "hi"))
		}
		bells := w.Store.TakeDoorbells()
		killDuringCalls(t, w, bells)
		killDuringCalls(t, w, bells)
		if budget, usage := today(); budget != usage {
			t.Errorf("after the kills /budget says %s and /usage %s", budget, usage)
		}
		for _, bell := range bells {
			if err := w.Store.Queue.Ring(t.Context(), bell); err != nil {
				t.Fatal(err)
			}
		}
		w.Settle()
		if budget, usage := today(); sent(w, "ok\n") != 6 || budget != usage || usage >= "$1" {
			t.Errorf("/budget says %s and /usage %s, want the same few cents and six answers: %q", budget, usage, w.Chat.Texts())
		}
		contains(t, w.Ask("/usage"), "calls: 18", "12 estimated")
		contains(t, w.Ask("/budget"), "estimate")
	})
}

func TestADeadCallIsChargedForTheTimeThatItRan(t *testing.T) {
	for name, tc := range map[string]struct {
		lives, wait time.Duration
		takenOver   string
		settles     bool
		want        int64
	}{
		"it dies at once":                      {lives: time.Second, wait: time.Minute, takenOver: "its", want: 1500 + 2000*10},
		"it dies after half a minute":          {lives: 31 * time.Second, wait: time.Minute, takenOver: "its", want: 1500 + 14_000*10},
		"another turn is taken over":           {lives: time.Hour, wait: 5 * time.Minute, takenOver: "other", want: 1500 + 400_000*10},
		"it only stalled, and settles at last": {lives: time.Second, wait: time.Minute, takenOver: "its", settles: true, want: 777},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ledger := &spend.Ledger{Config: &config.Config{Agent: "main", Settings: config.Defaults()}, Table: inmemory.New().Table}
				life, end := context.WithTimeout(t.Context(), tc.lives)
				defer end()
				hold, err := ledger.Reserve(life, spend.Call{Conversation: "chat", Turn: "its", Price: &model.Price{Input: 1, Output: 10}, Input: 1000, MaxOutput: 400_000})
				time.Sleep(tc.wait)
				var rivals sync.WaitGroup
				for range 4 {
					rivals.Go(func() { _ = ledger.Recover(t.Context(), "chat", tc.takenOver) })
				}
				if rivals.Wait(); tc.settles {
					_, err = hold.Settle(t.Context(), model.Usage{Output: 1, MicroUSD: 777, Priced: true})
				}
				entries, listErr := ledger.Entries(t.Context(), time.Now().Add(-time.Hour), time.Now())
				lines, describeErr := ledger.Describe(t.Context())
				if err := errors.Join(err, listErr, describeErr); err != nil || len(entries) != 1 || entries[0].MicroUSD != tc.want {
					t.Fatalf("the ledger holds %+v (%v), want %d", entries, err, tc.want)
				}
				contains(t, fmt.Sprint(lines), "Today: "+spend.USD(tc.want)+" used")
			})
		})
	}
}
