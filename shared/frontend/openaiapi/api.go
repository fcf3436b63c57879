// Package openaiapi serves the OpenAI-compatible routes and asynchronous runs.
//
// The bearer token alone says which agent and person a request is for. No turn runs
// here: a request is put in an inbox, and the handler watches for the reply.
package openaiapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"talaria/shared/channel"
	"talaria/shared/channel/client"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/rate"
	"talaria/shared/state/token"
)

// maxBodyBytes is the size of the largest request. In base64 it still fits a Lambda event.
const maxBodyBytes = 4 << 20

// Caller is who a secret belongs to.
type Caller struct {
	Token         token.Token
	Config        *config.Config
	Conversations *conversation.Store
	// Redact removes secrets from the history that a request brings.
	Redact func(string) string
}

// Server serves /v1/.
type Server struct {
	// Identify returns token.ErrInvalid for a secret that opens nothing.
	Identify func(ctx context.Context, secret string) (Caller, error)
	// Origins lists those whose pages may call the API.
	Origins func(context.Context) []string
	// Patience is how long a request waits for its turn, before it is given the run's id to come back with.
	Patience time.Duration
	// Seats bound the requests that wait at once.
	Seats rate.Seats
	Log   *slog.Logger

	reads, failures *rate.Local
}

// exchange is one authenticated request.
type exchange struct {
	Server
	Caller
	w      http.ResponseWriter
	r      *http.Request
	client client.Client
	// body is set by decode, and stream once events are being sent.
	body   []byte
	stream *stream
	// spoken is the history that the client holds, with its new message, if that is all that names its session.
	spoken messages
}

type route struct {
	pattern string
	// A token needs any one of the scopes.
	scopes []token.Scope
	serve  func(*exchange, context.Context) error
}

func routes() []route {
	chat, runs, either := []token.Scope{token.Chat}, []token.Scope{token.Runs}, []token.Scope{token.Chat, token.Runs}
	return []route{
		{"GET /v1/models", either, (*exchange).listModels},
		{"GET /v1/models/{model}", either, (*exchange).showModel},
		{"POST /v1/chat/completions", chat, seated((*exchange).complete)},
		{"POST /v1/responses", chat, seated((*exchange).respond)},
		{"GET /v1/responses/{id}", chat, (*exchange).showResponse},
		{"DELETE /v1/responses/{id}", chat, (*exchange).deleteResponse},
		{"POST /v1/responses/{id}/cancel", chat, (*exchange).cancelResponse},
		{"POST /v1/runs", runs, (*exchange).startRun},
		{"GET /v1/runs/{id}", either, (*exchange).showRun},
		{"GET /v1/runs/{id}/events", either, seated((*exchange).runEvents)},
		{"POST /v1/runs/{id}/stop", either, (*exchange).stopRun},
		{"POST /v1/runs/{id}/approval", runs, (*exchange).approveRun},
	}
}

// seated is for a route that waits for a turn. With no seat free it starts nothing, so the client can simply try again.
func seated(serve func(*exchange, context.Context) error) func(*exchange, context.Context) error {
	return func(x *exchange, ctx context.Context) error {
		leave, err := x.Seats.Take(ctx)
		if errors.Is(err, rate.ErrNoSeat) {
			x.w.Header().Set("Retry-After", "5")
			return refuse(http.StatusTooManyRequests, "server_busy", "%d requests are waiting for their turns already, which is all that this AWS account's "+
				"Lambda quota has room for; try again shortly, or use POST /v1/runs and poll it", x.Seats.Count)
		}
		if err != nil {
			return err
		}
		defer leave()
		return serve(x, ctx)
	}
}

// Patterns lists the routes that need a token.
func Patterns() (patterns []string) {
	for _, route := range routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

// Handler builds the routes.
func (s Server) Handler() http.Handler {
	s.reads, s.failures = &rate.Local{Limit: rate.ReadsPerMinute}, &rate.Local{Limit: rate.FailedSignInsPerMinute}
	mux := http.NewServeMux()
	for _, route := range routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			x := &exchange{Server: s, w: w, r: r}
			err := x.authorise(r.Context(), route.scopes)
			if err == nil {
				err = x.throttle(r.Context())
			}
			if err == nil {
				err = route.serve(x, r.Context())
			}
			if err != nil && r.Context().Err() == nil {
				x.fail(err)
			}
		})
	}
	mux.HandleFunc("GET /v1/health", func(w http.ResponseWriter, _ *http.Request) {
		_ = writeJSON(w, http.StatusOK, object{"status": "ok"}) // The caller may have left.
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		(&exchange{Server: s, w: w, r: r}).fail(refuse(http.StatusNotFound, "unknown_route", "there is no route %s %.100s", r.Method, r.URL.Path))
	})
	return s.acrossOrigins(mux)
}

func (s Server) acrossOrigins(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		origin := r.Header.Get("Origin")
		if origin != "" && slices.ContainsFunc(s.Origins(r.Context()), func(allowed string) bool { return allowed == origin || allowed == "*" }) {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", runHeader+", "+sessionHeader)
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
				header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (x *exchange) authorise(ctx context.Context, scopes []token.Scope) (err error) {
	secret := channel.Bearer(x.r)
	if secret == "" {
		return refuse(http.StatusUnauthorized, "invalid_api_key", "send the header Authorization: Bearer TOKEN; `talaria token create` makes one")
	}
	switch x.Caller, err = x.Identify(ctx, secret); {
	case errors.Is(err, token.ErrInvalid):
		err = cmp.Or(x.failures.Take(rate.Client(x.r)), err)
	case err == nil && x.Token.ID == "":
		// Only a key that a person chose can be guessed. Tokens go on working, since behind a proxy all clients share an address.
		err = x.failures.Check(rate.Client(x.r))
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(scopes, x.Token.Allows) {
		return refuse(http.StatusForbidden, "insufficient_scope", "this route needs a token with the scope %s", scopes[0])
	}
	x.client = client.New(x.Conversations, x.Token.Holder)
	return nil
}

// throttle counts what starts a turn as one of its person's messages. The rest, stopping included, counts as a read.
func (x *exchange) throttle(ctx context.Context) error {
	agent, person := x.Config.Agent, x.Token.Holder.Person
	if x.r.Method == http.MethodPost && x.r.PathValue("id") == "" {
		return rate.Take(ctx, x.Conversations.Store.Table, agent, person, x.Config.Budget.MessagesPerMinute)
	}
	return x.reads.Take(agent + "/" + person)
}

func (x *exchange) decode(into any) (err error) {
	x.body, err = io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "too_large", "a request may have %d bytes", maxBodyBytes)
	}
	if err == nil {
		err = json.Unmarshal([]byte(config.DecodeText(x.body)), into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return invalid("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if _, explained := errors.AsType[*refusal](err); err != nil && !explained {
		return invalid("the body must be a JSON object: %v", err)
	}
	return err
}

// object is JSON in a shape that OpenAI defines.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, value object) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return json.NewEncoder(w).Encode(value)
}
