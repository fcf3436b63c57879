package compatibility

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/app/scheduler"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/state/conversation"
	"talaria/shared/store/embedded"
	"talaria/shared/systemtest/agenttest"
)

const (
	fixture = "testdata/format1/"
	owner   = conversation.OwnerPerson
	summary = "So far: a trip to Lisbon was planned."
)

// home is an agent on a database file.
type home struct {
	*agenttest.World
	t  *testing.T
	db *embedded.DB
}

// script takes "use: TOOL ARGUMENTS" as a call and reads the result back. Anything else it echoes.
func script(r modeltest.Request) modeltest.Reply {
	last := r.Last()
	if len(r.Tools) == 0 {
		return modeltest.Reply{Text: summary}
	}
	if _, use, ok := strings.Cut(last.Text, "use: "); ok && last.Role == model.User {
		name, arguments, _ := strings.Cut(use, " ")
		return modeltest.Call(name, arguments)
	}
	return modeltest.Reply{Text: "Heard: " + last.Text[max(len(last.Text)-2000, 0):]}
}

// withArchive keeps workspaces as a deployment does. The file tools need no function to run in.
func withArchive(options *agent.Options) {
	blobs := options.Store.Blobs
	bucket := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		blob, err := blobs.Get(r.Context(), r.URL.Query().Get("name"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blob.Data))
	})
	options.Sandbox = lambda.Function{
		Blobs: blobs, HTTP: &http.Client{Transport: modeltest.Transport{Handler: bucket}},
		Presign: func(_ context.Context, _, name string) (string, error) {
			return "http://bucket.test/?name=" + url.QueryEscape(name), nil
		},
	}.Backend(1 << 20)
}

func open(t *testing.T, path string) *home {
	t.Helper()
	db, err := embedded.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	w := agenttest.New(t, agenttest.Setup{Script: script, Options: withArchive, YAML: `
model: {context_length: 64000}
memory: {nudge_interval: 0}
skills: {creation_nudge_interval: 0}
model_prices: {"custom:test": {input: 1, output: 1}}`})
	db.Secrets = w.Store.Secrets
	w.Store.Store = db.Store
	w.Restart()
	return &home{World: w, t: t, db: db}
}

// serve delivers the database's own signals for ten seconds, and returns what the platform was sent meanwhile.
// There is no sweep, so that a signal which can no longer be read is missed.
func (h *home) serve() string {
	before := len(h.Chat.Texts())
	ctx, stop := context.WithTimeout(h.t.Context(), 10*time.Second)
	defer stop()
	must(h.t, h.db.Serve(ctx, embedded.Handlers{Doorbell: h.Host.Work, Event: h.Host.Event, Alarm: h.scheduler().Alarm, Log: h.Agent().Log}))
	return strings.Join(h.Chat.Texts()[before:], "\n")
}

func (h *home) scheduler() *scheduler.Scheduler { return scheduler.New(h.db.Store, h.Agent().Log) }

func (h *home) send(person, text string) {
	input := h.Input(person, text)
	input.ID += time.Now().Format(time.RFC3339) // The fixture remembers the ids that made it.
	h.Send(input)
}

func (h *home) say(person, text string, want ...string) {
	h.t.Helper()
	h.send(person, text)
	contains(h.t, h.serve(), want...)
}

func contains(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %.1500q", part, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
