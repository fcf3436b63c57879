// Package gateway is the door for chat platforms: it has a request verified,
// decides who may speak and when the bot listens, and stores the message.
//
// A request is acknowledged only once its message is stored, and nothing is
// stored for a request that is refused. No model is called here.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/store"
)

// MaxRequestBytes is the size of the largest webhook request.
const MaxRequestBytes = 1 << 20

// maxDoors bounds how many agents' receivers, and so their settings, a warm process keeps.
const maxDoors = 64

// Gateway serves /hooks/AGENT/PLATFORM, the paths below it, and GET /health.
type Gateway struct {
	store     store.Store
	configs   config.Source
	platforms []platform.Description
	log       *slog.Logger
	mux       *http.ServeMux

	mu     sync.Mutex
	agents map[string]*door
}

// New returns a Gateway. It builds the receivers again whenever an agent's settings change.
func New(st store.Store, configs config.Source, platforms []platform.Description, log *slog.Logger) *Gateway {
	g := &Gateway{store: st, configs: configs, platforms: platforms, log: log, mux: http.NewServeMux(), agents: map[string]*door{}}
	g.mux.HandleFunc("/hooks/{agent}/{platform}", g.hook)
	g.mux.HandleFunc("/hooks/{agent}/{platform}/{rest...}", g.hook)
	g.mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, "application/json", []byte(`{"status":"ok"}`+"\n"))
	})
	return g
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.mux.ServeHTTP(w, r) }

// Accept applies policy to a verified message and stores it. After an error, offer it again.
func (g *Gateway) Accept(ctx context.Context, agent string, message channel.Incoming) error {
	d, err := g.door(ctx, agent)
	if err != nil {
		return err
	}
	_, err = g.accept(ctx, d, message)
	return err
}

func (g *Gateway) door(ctx context.Context, agent string) (*door, error) {
	cfg, err := g.configs.Load(ctx, agent)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if d := g.agents[agent]; d == nil || d.config != cfg {
		d = &door{
			config: cfg, people: people.Store{Config: cfg, Table: g.store.Table},
			conversations: &conversation.Store{Agent: agent, Store: g.store}, receivers: map[string]channel.Receiver{},
		}
		for _, p := range g.platforms {
			if p.Receiver != nil {
				d.receivers[p.Name] = p.Receiver(cfg, g.store)
			}
		}
		if len(g.agents) >= maxDoors {
			clear(g.agents)
		}
		g.agents[agent] = d
	}
	return g.agents[agent], nil
}

var errNoRoute = errors.New("no such route")

func (g *Gateway) hook(w http.ResponseWriter, r *http.Request) {
	delivery, err := g.receive(w, r)
	if err == nil {
		respond(w, delivery.ResponseType, delivery.Response)
		return
	}
	status := statusOf(err)
	if status >= http.StatusInternalServerError {
		g.log.Error("could not take a message; the platform will send it again", "path", r.URL.Path, "error", err)
	}
	http.Error(w, http.StatusText(status), status)
}

func (g *Gateway) receive(w http.ResponseWriter, r *http.Request) (none channel.Delivery, err error) {
	if r.ContentLength > MaxRequestBytes {
		return none, &http.MaxBytesError{Limit: MaxRequestBytes}
	}
	d, err := g.door(r.Context(), r.PathValue("agent"))
	if err != nil {
		return none, err
	}
	receiver := d.receivers[r.PathValue("platform")]
	if receiver == nil {
		return none, errNoRoute
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequestBytes))
	if err != nil {
		return none, errors.Join(channel.ErrMalformed, err)
	}
	delivery, err := receiver.Receive(r, body)
	if err != nil {
		return none, err
	}
	for _, message := range delivery.Messages {
		answered, err := g.accept(r.Context(), d, message)
		if err != nil {
			return none, err
		}
		if !answered && len(delivery.Unheard) > 0 {
			delivery.Response = delivery.Unheard
		}
	}
	return delivery, nil
}

func statusOf(err error) int {
	_, oversized := errors.AsType[*http.MaxBytesError](err)
	_, unknownAgent := errors.AsType[*config.UnknownAgentError](err)
	switch {
	case oversized, errors.Is(err, conversation.ErrTooLong):
		return http.StatusRequestEntityTooLarge
	case unknownAgent, errors.Is(err, errNoRoute):
		return http.StatusNotFound
	case errors.Is(err, channel.ErrForged):
		return http.StatusUnauthorized
	case errors.Is(err, channel.ErrMalformed), errors.Is(err, store.ErrInvalid):
		return http.StatusBadRequest
	default:
		return http.StatusServiceUnavailable
	}
}

func respond(w http.ResponseWriter, contentType string, body []byte) {
	if len(body) > 0 {
		w.Header().Set("Content-Type", contentType)
	}
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(body) // A platform that has hung up will deliver again.
}
