package bench

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/admin/deploy"
	"talaria/shared/app/agent"
	"talaria/shared/app/declared"
	"talaria/shared/app/webhook"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
	"talaria/shared/store/inmemory"
)

const ownerAccount = 42

// calls counts the requests to storage and the queue, and makes each take a while.
type calls struct {
	latency time.Duration
	made    atomic.Int64
}

func (c *calls) wait() {
	c.made.Add(1)
	time.Sleep(c.latency)
}

type watchedTable struct {
	store.Table
	*calls
}

func (t watchedTable) Get(ctx context.Context, key store.Key) (store.Item, error) {
	t.wait()
	return t.Table.Get(ctx, key)
}

func (t watchedTable) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	t.wait()
	return t.Table.Query(ctx, query)
}

func (t watchedTable) Commit(ctx context.Context, writes ...store.Write) error {
	t.wait()
	return t.Table.Commit(ctx, writes...)
}

func (t watchedTable) Add(ctx context.Context, add store.Addition) (int64, error) {
	t.wait()
	return t.Table.Add(ctx, add)
}

type watchedBlobs struct {
	store.Blobs
	*calls
}

func (b watchedBlobs) Get(ctx context.Context, name string) (store.Blob, error) {
	b.wait()
	return b.Blobs.Get(ctx, name)
}

func (b watchedBlobs) Put(ctx context.Context, name string, data []byte, when store.BlobCondition) (string, error) {
	b.wait()
	return b.Blobs.Put(ctx, name, data, when)
}

func (b watchedBlobs) List(ctx context.Context, prefix string) ([]store.BlobInfo, error) {
	b.wait()
	return b.Blobs.List(ctx, prefix)
}

// heldSignals keeps doorbells for the benchmark to answer, and drops events, which no reply waits for.
type heldSignals struct {
	bells chan store.Doorbell
	*calls
}

func (s heldSignals) Ring(_ context.Context, bell store.Doorbell) error {
	bell.Format = store.Format
	s.wait()
	s.bells <- bell
	return nil
}

func (s heldSignals) Publish(context.Context, store.Event) error {
	s.wait()
	return nil
}

// rig is a Telegram bot as the functions wire it, with its settings in the store, but on a synced SQLite file.
type rig struct {
	calls
	store    store.Store
	configs  config.Source
	telegram *telegramtest.Server
	hookURL  string
	host     *agent.Host
	bells    chan store.Doorbell
	updates  int64
}

func newRig(b *testing.B, model *instantModel) *rig {
	home := &config.Home{Declared: declared.All(), Dir: b.TempDir()}
	db, err := embedded.Open(home.Database())
	must(b, err)
	b.Cleanup(func() { must(b, db.Close()) })
	r := &rig{store: db.Store, telegram: telegramtest.New(b), bells: make(chan store.Doorbell, 100)}
	signals := heldSignals{r.bells, &r.calls}
	r.store.Table, r.store.Blobs = watchedTable{db.Table, &r.calls}, watchedBlobs{db.Blobs, &r.calls}
	r.store.Queue, r.store.Bus, r.store.Secrets = signals, signals, inmemory.New().Secrets

	home.Process = r.telegram.Env()
	home.Process["TELEGRAM_ALLOWED_USERS"] = fmt.Sprint(ownerAccount)
	home.Process["TALARIA_MODEL"], home.Process["OPENAI_BASE_URL"] = "custom:instant", model.URL+"/v1"
	must(b, os.WriteFile(filepath.Join(home.Dir, "config.yaml"), []byte(pricedModel+"\nbackground_review_probability: 0\ncron: {max_jobs: 1000}"), 0o600))
	_, err = (&deploy.Deployment{Store: r.store}).Install(b.Context(), home, config.MainAgent)
	must(b, err)
	r.configs = config.NewStored(r.store, store.Inbound, store.Private)

	door := httptest.NewServer(webhook.New(r.store, config.NewStored(r.store, store.Inbound), slog.New(slog.DiscardHandler)))
	b.Cleanup(door.Close)
	r.hookURL = door.URL + "/hooks/main/telegram"
	r.restart(b)
	return r
}

// restart replaces the worker with one that has cached nothing.
func (r *rig) restart(b *testing.B) {
	r.host = agent.NewHost(agent.Options{Store: r.store, Configs: r.configs, Lambda: true, Log: slog.New(slog.DiscardHandler), Cache: b.TempDir()})
}

// turn is what one message took until Telegram had its reply, and until the worker had ended.
type turn struct {
	reply, whole time.Duration
	requests     int64
}

func (r *rig) say(b *testing.B, text string) (t turn) {
	b.Helper()
	r.updates++
	sent, requests, began := r.telegram.Calls("sendMessage"), r.made.Load(), time.Now()
	worked := make(chan error, 1)
	go func() {
		bell := <-r.bells
		r.wait() // The queue's delivery is a call too.
		worked <- r.host.Work(b.Context(), bell)
	}()
	telegramtest.Text(r.updates, ownerAccount, text).Post(b, r.hookURL)
	for r.telegram.Calls("sendMessage") == sent {
		if time.Sleep(100 * time.Microsecond); time.Since(began) > 10*time.Second {
			b.Fatalf("no reply to %q", text)
		}
	}
	t.reply = time.Since(began)
	must(b, receive(b, worked))
	t.whole, t.requests = time.Since(began), r.made.Load()-requests
	return t
}

// ask is say for a message that the model must answer.
func (r *rig) ask(b *testing.B) turn {
	b.Helper()
	t := r.say(b, "ping")
	if messages := r.telegram.Messages(); messages[len(messages)-1].Text != answer {
		b.Fatalf("the reply was %q", messages[len(messages)-1].Text)
	}
	return t
}
