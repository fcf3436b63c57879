// Package provider connects outside memory services, which run beside the memory files.
package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
)

const (
	maxResponseBytes = 1 << 20
	recalled         = 5
)

// Provider is one service. A user is an opaque id, different for each agent and scope.
type Provider interface {
	// Prefetch returns what the service knows that bears on a message.
	Prefetch(ctx context.Context, user, message string) ([]string, error)
	// Sync hands over messages, oldest first. After a failure they are handed over again.
	Sync(ctx context.Context, user, session string, messages []Message) error
}

// Message is something that the user or the assistant said.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// New returns the named service, or nil for "none".
func New(name string, env config.Env, client *http.Client) Provider {
	service := func(variable, address, scheme string) api {
		return api{name, client, strings.TrimSuffix(cmp.Or(env[variable+"_BASE_URL"], address), "/"), strings.TrimSpace(scheme + " " + env[variable+"_API_KEY"])}
	}
	switch name {
	case "mem0":
		return mem0{service("MEM0", "https://api.mem0.ai", "Token")}
	case "honcho":
		return honcho{service("HONCHO", "https://api.honcho.dev", "Bearer")}
	case "supermemory":
		return supermemory{service("SUPERMEMORY", "https://api.supermemory.ai", "Bearer")}
	default:
		return nil
	}
}

type api struct {
	name                string
	client              *http.Client
	base, authorization string
}

// ignored stands for an answer that only has to be a success.
type ignored = json.RawMessage

func post[Out, In any](ctx context.Context, to api, path string, in In) (out Out, err error) {
	response, err := httpcall.Do(ctx, to.client, httpcall.Request{
		Method: http.MethodPost, URL: to.base + path, Header: http.Header{"Authorization": {to.authorization}}, JSON: in, MaxBytes: maxResponseBytes,
	})
	if err != nil {
		return out, fmt.Errorf("%s: %w", to.name, err)
	}
	if !response.OK() {
		return out, fmt.Errorf("%s answered %d %s; check %s_API_KEY", to.name, response.Status, http.StatusText(response.Status), strings.ToUpper(to.name))
	}
	if err := json.Unmarshal(response.Body, &out); err != nil {
		return out, fmt.Errorf("read the answer of %s: %w", to.name, err)
	}
	return out, nil
}
