package llm

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

type reply = modeltest.Reply

// rig is an agent whose every provider is one stand-in. All its HTTP stays in the process.
type rig struct {
	*modeltest.Server
	t       *testing.T
	options Options
}

func newRig(t *testing.T, yaml string, env config.Env, script modeltest.Script) *rig {
	server := modeltest.InProcess(t, script)
	all := config.Env{
		"OPENAI_BASE_URL": server.URL, "BEDROCK_BASE_URL": server.URL, "OPENAI_API_KEY": "openai-key",
		"ANTHROPIC_API_KEY": "anthropic-key", "OPENROUTER_API_KEY": "router-key",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1",
	}
	maps.Copy(all, env)
	return &rig{server, t, Options{Config: load(t, yaml, all), Table: inmemory.New().Table, HTTP: server.Client}}
}

func load(t *testing.T, yaml string, env config.Env) *config.Config {
	t.Helper()
	cfg, err := config.New("main", config.Files{YAML: yaml}, env)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// try asks on a fresh worker, which shares only the table with those before it.
func (r *rig) try(ctx context.Context, request Request) (Response, error) {
	if request.Messages == nil {
		request.Messages = []model.Message{user("hello")}
	}
	worker := New(r.options)
	defer worker.Flush()
	return worker.Complete(ctx, request)
}

func (r *rig) ask(request Request) Response {
	r.t.Helper()
	response, err := r.try(r.t.Context(), request)
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

func (r *rig) wantRefusal(request Request, phrase string) {
	r.t.Helper()
	_, err := r.try(r.t.Context(), request)
	if refused, ok := errors.AsType[*RefusedError](err); !ok || !strings.Contains(refused.Reason, phrase) {
		r.t.Errorf("error = %#v, want a refusal with %q", err, phrase)
	}
}

func (r *rig) last() modeltest.Request { return r.Requests()[len(r.Requests())-1] }

func (r *rig) serve(handler http.HandlerFunc) {
	r.options.HTTP = &http.Client{Transport: modeltest.Transport{Handler: handler}}
}

func each[T any](r *rig, field func(modeltest.Request) T) (values []T) {
	for _, request := range r.Requests() {
		values = append(values, field(request))
	}
	return values
}

func keyOf(r modeltest.Request) string   { return r.Key }
func modelOf(r modeltest.Request) string { return r.Model }
func capOf(r modeltest.Request) int      { return r.MaxOutput }

// scenario is a subtest on a fake clock.
func scenario(t *testing.T, name string, test func(*testing.T)) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// inEveryDialect runs a test with a rig maker whose main model speaks each dialect in turn.
func inEveryDialect(t *testing.T, test func(t *testing.T, start func(...reply) *rig)) {
	for dialect, name := range map[string]string{
		"chat": "openrouter:anthropic/claude-sonnet-5", "responses": "openai:gpt-5.6-terra",
		"anthropic": "anthropic:claude-sonnet-5", "bedrock": "bedrock:us.anthropic.claude-sonnet-5",
	} {
		scenario(t, dialect, func(t *testing.T) {
			test(t, func(replies ...reply) *rig {
				return newRig(t, "model: "+name, nil, func(r modeltest.Request) reply {
					equal(t, "dialect", r.Dialect, dialect)
					return modeltest.Sequence(replies...)(r)
				})
			})
		})
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func user(text string) model.Message { return model.Message{Role: model.User, Text: text} }

func calling(ids ...string) model.Message {
	m := model.Message{Role: model.Assistant}
	for _, id := range ids {
		m.Calls = append(m.Calls, model.Call{ID: id, Name: "weather", Arguments: "{}"})
	}
	return m
}

func result(id, text string) model.Message {
	return model.Message{Role: model.Tool, CallID: id, Text: text}
}

func withTools(messages ...model.Message) Request {
	return Request{
		System: []string{"Be brief.", "Memory."}, Messages: messages,
		Tools: []model.ToolSpec{{Name: "weather", Description: "Looks it up.", Schema: []byte(`{"type":"object","properties":{"city":{"type":"string"},"day":{"type":"integer"}}}`)}},
	}
}

// stored passes a message through storage, as between two workers.
func stored(t *testing.T, m model.Message) model.Message {
	m, err := store.Decode[model.Message](store.Encode(m))
	if err != nil {
		t.Fatal(err)
	}
	return m
}
