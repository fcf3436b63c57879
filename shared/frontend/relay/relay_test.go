package relay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

const secret = "stand-in-secret"

// world is a deployment, a home, and the platforms beside the home.
type world struct {
	channel.Sender
	t           *testing.T
	config      *config.Config
	cloud, home store.Table
	handler     http.Handler
	outages     atomic.Int32
	heard       chan channel.Incoming
	sent        chan channel.Outgoing
}

// narrow is what the webhook function's role allows.
type narrow struct {
	store.Table
	t *testing.T
}

func (n narrow) Query(context.Context, store.Query) ([]store.Item, error) {
	n.t.Error("the webhook made a query")
	return nil, nil
}

func (n narrow) Commit(ctx context.Context, writes ...store.Write) error {
	if len(writes) != 1 || writes[0].Op != store.OpPut {
		n.t.Errorf("the webhook wrote %+v", writes)
	}
	return n.Table.Commit(ctx, writes...)
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, cloud: inmemory.New().Table, home: inmemory.New().Table, heard: make(chan channel.Incoming, 9), sent: make(chan channel.Outgoing, 9)}
	mux := http.NewServeMux()
	w.handler = mux
	mux.Handle(Pattern, Handler{Table: narrow{w.cloud, t}, Configs: w, Log: slog.New(slog.DiscardHandler), Accept: func(_ context.Context, _ string, in channel.Incoming) error {
		if w.outages.Add(-1) >= 0 {
			return errors.New("out of order")
		}
		w.heard <- in
		return nil
	}})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	var err error
	w.config, err = config.New(config.MainAgent, config.Files{}, config.Env{URLVariable: server.URL, SecretVariable: secret, PlatformsVariable: "Signal", "SIGNAL_ALLOWED_USERS": "ada"})
	w.must(err)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) Load(context.Context, string) (*config.Config, error) { return w.config, nil }

func (w *world) Send(_ context.Context, m channel.Outgoing) (string, error) {
	if m.To.Platform == "down" {
		return "", channel.ErrNotSent
	}
	w.sent <- m
	return "1", nil
}

func (*world) Fetch(_ context.Context, _ messaging.Address, a messaging.Attachment) ([]byte, error) {
	return bytes.Repeat([]byte{7}, int(a.Size)), nil
}

func (w *world) relay() *Relay {
	r, err := New(w.config, w.home, func(string) (channel.Sender, error) { return w, nil }, slog.New(slog.DiscardHandler))
	w.must(err)
	return r
}

func (w *world) run() {
	var running sync.WaitGroup
	r := w.relay()
	running.Go(func() { r.Run(w.t.Context()) })
	w.t.Cleanup(running.Wait)
}

func next[T any](t *testing.T, from chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func TestArrivalsOutlastARestartAndAnOutageAndOnlyAllowedFilesAreKept(t *testing.T) {
	w, from := newWorld(t), messaging.Address{Platform: "signal"}
	first := w.relay()
	for _, account := range []string{"ada", "eve"} {
		w.must(first.Accept(t.Context(), channel.Incoming{ID: account, Account: account, From: from, Attachments: []messaging.Attachment{{Ref: account, Size: maxFileBytes}}}))
	}
	w.outages.Store(1)
	w.run()
	for _, account := range []string{"ada", "eve"} {
		in := next(t, w.heard)
		data, _ := queued{queue: queue{"main", w.cloud}}.Fetch(t.Context(), from, in.Attachments[0])
		if in.ID != account || (len(data) == maxFileBytes) != (account == "ada") {
			t.Errorf("for %s, heard %+v with %d bytes", account, in, len(data))
		}
	}
}

func TestRepliesLeaveInOrderAndOneThatWasTakenBeforeIsMarked(t *testing.T) {
	w := newWorld(t)
	sender, data := Queued("main", w.cloud, w), bytes.Repeat([]byte{7}, maxFileBytes)
	for _, m := range []channel.Outgoing{{Key: "a"}, {Key: "a"}, {Key: "down"}, {Key: "b", File: &channel.File{Data: data}}} {
		if m.To.Platform = "signal"; m.Key == "down" {
			m.To.Platform = "down"
		}
		_, err := sender.Send(t.Context(), m)
		w.must(err)
	}
	_, err := w.relay().call(t.Context(), request{Take: true})
	w.must(err)
	w.run()
	if a, b := next(t, w.sent), next(t, w.sent); a.Key != "a" || !a.Repeat || b.Key != "b" || b.Repeat || !bytes.Equal(b.File.Data, data) {
		t.Errorf("sent %s (repeat %t), then %s (repeat %t)", a.Key, a.Repeat, b.Key, b.Repeat)
	}
	if _, err := sender.Send(t.Context(), channel.Outgoing{File: &channel.File{Data: append(data, 7)}}); !errors.Is(err, channel.ErrRejected) {
		t.Errorf("an oversized file gave %v", err)
	}
}

func (w *world) post(key string, age time.Duration, body string) int {
	r, stamp := httptest.NewRequestWithContext(w.t.Context(), http.MethodPost, "/hooks/main/relay", strings.NewReader(body)), strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
	r.Header.Set(timeHeader, stamp)
	r.Header.Set(signatureHeader, hex.EncodeToString(channeltest.HMAC(sha256.New, key, stamp+"."+body)))
	recorder := httptest.NewRecorder()
	w.handler.ServeHTTP(recorder, r)
	return recorder.Code
}

func TestOnlyAFreshSignatureIsTaken(t *testing.T) {
	w := newWorld(t)
	got := [4]int{w.post(secret, 0, "{}"), w.post("another", 0, "{}"), w.post(secret, time.Hour, "{}")}
	delete(w.config.Env, SecretVariable)
	if got[3] = w.post("", 0, "{}"); got != [4]int{200, 401, 401, 404} {
		t.Errorf("right, wrong, stale and unset got %v", got)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"arrival":{"id":"1","account":"ada","from":{"platform":"signal"}},"files":{"a":"AA=="},"take":true,"done":"x"}`)
	f.Add(`{"files":{"a":""}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if code := newWorld(t).post(secret, 0, body); code >= http.StatusInternalServerError {
			t.Errorf("%q got %d", body, code)
		}
	})
}
