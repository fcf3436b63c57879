package openaiapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"talaria/shared/channel/client"
	"talaria/shared/state/conversation"
)

const (
	runHeader     = "X-Talaria-Run-Id"
	sessionHeader = "X-Hermes-Session-Id"
	runPrefix     = "run_"
	maxNameBytes  = 256
	keepAlive     = 10 * time.Second
)

// start accepts a request. An unattended one is refused whatever needs approval.
func (x *exchange) start(ctx context.Context, request client.Request, unattended bool) (client.Run, error) {
	request.Profile.Kind, request.Profile.Unattended = conversation.API, unattended
	request.Key, request.Fingerprint = x.r.Header.Get("Idempotency-Key"), conversation.Digest(x.r.Pattern+request.Name()+string(x.body))
	if len(request.Key) > maxNameBytes || len(request.Label) > maxNameBytes || strings.ContainsFunc(request.Label, func(r rune) bool { return r < ' ' }) {
		return client.Run{}, invalid("an idempotency key or a session's name may have %d bytes, on one line", maxNameBytes)
	}
	if len(request.Profile.Instructions) > maxInstructionBytes {
		return client.Run{}, invalid("instructions and system messages may have %d bytes in all", maxInstructionBytes)
	}
	run, err := x.client.Start(ctx, request)
	if err == nil {
		x.w.Header().Set(runHeader, runPrefix+run.ID)
		x.w.Header().Set(sessionHeader, run.Label)
	}
	return run, err
}

// find takes a run's id with the prefix that any route gave it.
func (x *exchange) find(ctx context.Context, id string) (client.Run, error) {
	return x.client.Find(ctx, id[strings.LastIndexAny(id, "_-")+1:])
}

func (x *exchange) named(ctx context.Context) (client.Run, client.State, error) {
	run, err := x.find(ctx, x.r.PathValue("id"))
	if err != nil {
		return run, client.State{}, err
	}
	state, err := x.client.State(ctx, run)
	return run, state, err
}

// follow waits for a run to end. A run that outlasts the server's patience goes on.
func (x *exchange) follow(ctx context.Context, run client.Run, tell func(client.Event) error) (client.State, error) {
	limited, cancel := context.WithTimeout(ctx, x.Patience)
	defer cancel()
	var watch func(client.Event) error
	var streamed strings.Builder
	if tell != nil {
		watch = func(event client.Event) error {
			if event == (client.Event{}) {
				return x.stream.keepAlive()
			}
			streamed.WriteString(event.Text)
			return tell(event)
		}
	}
	state, err := x.client.Follow(limited, run, watch)
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = refuse(http.StatusGatewayTimeout, stillRunning, "the turn is still running; GET /v1/runs/%s%s gives its result", runPrefix, run.ID)
	}
	// A stream also has what the model said between its tool calls, and a client may keep either text.
	x.bookmark(ctx, run, state, state.Output, cmp.Or(streamed.String(), state.Output))
	return state, err
}

const stillRunning = "still_running"

// unanswered explains a run that has ended with no answer.
func unanswered(state client.State) error {
	if state.Status == client.Completed {
		return nil
	}
	return refuse(http.StatusBadGateway, "turn_"+string(state.Status), "%s", cmp.Or(state.Output, "the turn ended with no answer"))
}

// stream sends server-sent events.
type stream struct {
	w    http.ResponseWriter
	last time.Time
}

func (x *exchange) beginStream() {
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no")
	x.stream = &stream{w: x.w}
}

func (s *stream) send(name string, value object) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if name != "" {
		name = "event: " + name + "\n"
	}
	return s.write(name + "data: " + string(data))
}

func (s *stream) keepAlive() error {
	if time.Since(s.last) < keepAlive {
		return nil
	}
	return s.write(": keep-alive")
}

func (s *stream) write(block string) error {
	s.last = time.Now()
	if _, err := fmt.Fprint(s.w, block, "\n\n"); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}
