package load

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/app/scheduler"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
	"talaria/shared/store/inmemory"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

const settings = `
display: {busy_input_mode: queue}
memory: {nudge_interval: 0}
skills: {creation_nudge_interval: 0}
platform_toolsets: {test: [todo]}
model_prices: {"custom:test": {input: 0.01, output: 0.01}}`

// padding gives each message the length of a paragraph.
var padding = strings.Repeat(" and so on", 40)

var messageID = regexp.MustCompile(`chat\d+-message\d+`)

func idOf(chat, number int) string { return fmt.Sprintf("chat%d-message%d", chat, number) }

func personOf(chat int) string { return fmt.Sprint("chat", chat) }

func (f *fleet) agentOf(chat int) string { return fmt.Sprint("agent", chat%len(f.configs)) }

// fleet is many agents in one process, as under `talaria serve`.
type fleet struct {
	*dice
	t       *testing.T
	db      *embedded.DB
	store   store.Store
	host    *agent.Host
	configs map[string]*config.Config
	// effects and shown are under dice.mu. They are emptied after each wave, so that the heap is the product's.
	effects map[string]int
	shown   map[string][]channel.Outgoing
}

func newFleet(t *testing.T, agents int, contexts *conversation.ContextCache) *fleet {
	t.Helper()
	db, err := embedded.Open(filepath.Join(t.TempDir(), "talaria.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	d := &dice{random: rand.New(rand.NewPCG(1, 2)), thrown: map[string]int{}}
	f := &fleet{
		dice: d, t: t, db: db, store: db.Store, shown: map[string][]channel.Outgoing{},
		configs: map[string]*config.Config{}, effects: map[string]int{},
	}
	f.store.Table, f.store.Secrets = throttled{db.Table, d}, inmemory.New().Secrets
	for i := range agents {
		cfg, err := config.New(fmt.Sprint("agent", i), config.Files{YAML: settings}, modeltest.InProcess(t, f.script).Env())
		must(t, err)
		cfg.Trusted, f.configs[cfg.Agent] = true, cfg
	}
	f.host = agent.NewHost(agent.Options{
		Store: f.store, Configs: f, HTTP: &http.Client{Transport: f}, Log: slog.New(slog.DiscardHandler), Cache: t.TempDir(),
		Senders:  map[string]channel.Sender{agenttest.PlatformName: &agenttest.Platform{Fault: f.show}},
		Contexts: contexts,
		Tools:    []tool.Tool{tool.New(tool.Tool{Name: "effect"}, f.effect)},
	})
	return f
}

func (f *fleet) Load(_ context.Context, name string) (*config.Config, error) {
	return f.configs[name], nil
}

// show records what arrives in place of the platform, which would keep it for good.
func (f *fleet) show(message channel.Outgoing) (kept bool, err error) {
	arrived, err := f.send(message)
	f.mu.Lock()
	defer f.mu.Unlock()
	if arrived {
		f.shown[message.To.Chat] = append(f.shown[message.To.Chat], message)
	}
	return false, err
}

// RoundTrip gives each request its own stand-in, since one keeps all that it is sent.
func (f *fleet) RoundTrip(request *http.Request) (*http.Response, error) {
	return modeltest.InProcess(f.t, f.script).Client.Transport.RoundTrip(request)
}

// script has one side effect for each request, and then answers with the ids of the messages in it.
func (f *fleet) script(r modeltest.Request) modeltest.Reply {
	var ids string
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == model.User && ids == "" {
			ids = strings.Join(messageID.FindAllString(message.Text, -1), " ")
		}
	}
	reply := modeltest.Reply{Text: "answer " + ids}
	if r.Last().Role == model.User && len(r.Tools) > 0 {
		reply = modeltest.Call("effect", fmt.Sprintf(`{"ids":%q}`, ids))
	}
	if f.oneIn(30, "model failed") {
		reply = modeltest.Reply{Status: http.StatusServiceUnavailable, Error: "overloaded"}
	}
	reply.Cut, reply.Delay = f.oneIn(50, "stream cut"), f.upTo(time.Second)
	return reply
}

type effectInput struct {
	IDs string `json:"ids"`
}

func (f *fleet) effect(_ context.Context, _ tool.Call, in effectInput) (tool.Result, error) {
	f.mu.Lock()
	for id := range strings.FieldsSeq(in.IDs) {
		f.effects[id]++
	}
	f.mu.Unlock()
	time.Sleep(f.upTo(time.Second))
	return tool.Result{Text: "done"}, nil
}

// receive is the webhook, which a platform calls until it is acknowledged, and at times once more.
func (f *fleet) receive(chat, number int) {
	person := personOf(chat)
	scope, id := conversation.PersonScope(person), idOf(chat, number)
	inbox := conversation.Store{Agent: f.agentOf(chat), Store: f.store}
	input := conversation.Input{
		ID: id, Kind: conversation.Chat, Text: id + padding, Alone: true,
		Sender:  conversation.Sender{Person: person, Role: conversation.Member},
		From:    messaging.Address{Platform: agenttest.PlatformName, Chat: person},
		Profile: conversation.Profile{Kind: conversation.Direct, Scope: scope},
	}
	for inbox.Accept(f.t.Context(), scope, input) != nil || f.oneIn(20, "message doubled") {
		time.Sleep(time.Second)
	}
}

// serve works until stop is called. There is no sweep until drain.
func (f *fleet) serve() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var server sync.WaitGroup
	server.Go(func() {
		if err := f.db.Serve(ctx, embedded.Handlers{Doorbell: f.mortal(f.host.Work), Errand: f.mortal(f.host.Attend), Event: f.host.Event, Alarm: f.scheduler().Alarm, Workers: 32}); err != nil {
			f.t.Error(err)
		}
	})
	return func() { cancel(); server.Wait() }
}

func (f *fleet) scheduler() *scheduler.Scheduler {
	return scheduler.New(f.store, slog.New(slog.DiscardHandler))
}

// drain sweeps until no conversation has anything unfinished.
func (f *fleet) drain() {
	for range 60 {
		time.Sleep(time.Minute)
		due, err := f.db.Table.Due(f.t.Context(), time.Now().AddDate(1, 0, 0))
		must(f.t, err)
		if !slices.ContainsFunc(due, func(key store.Key) bool { _, kind, _ := key.Split(); return kind == conversation.RecordKind }) {
			return
		}
		_ = f.scheduler().Sweep(f.t.Context()) // The next one makes up for a fault.
	}
	f.t.Error("work is still unfinished after an hour")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
