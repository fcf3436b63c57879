package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/store"
)

// Pattern is the Handler's route.
const Pattern = "POST /hooks/{agent}/relay"

const signatureLifetime = 5 * time.Minute

// Handler is the deployment's end. It needs only the inbound shelf, and is closed while no secret is set.
type Handler struct {
	Table   store.Table
	Configs config.Source
	// Accept applies policy to a message and stores it.
	Accept func(ctx context.Context, agent string, message channel.Incoming) error
	Log    *slog.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cfg, err := h.Configs.Load(r.Context(), r.PathValue("agent"))
	if _, unknown := errors.AsType[*config.UnknownAgentError](err); unknown || err == nil && cfg.Env[SecretVariable] == "" {
		http.NotFound(w, r)
		return
	}
	var answer response
	if err == nil {
		answer, err = h.answer(r, cfg)
	}
	status := http.StatusServiceUnavailable
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) //nolint:errchkjson // A relay that has hung up asks again.
		return
	case errors.Is(err, channel.ErrForged):
		status = http.StatusUnauthorized
	case errors.Is(err, channel.ErrMalformed), errors.Is(err, store.ErrInvalid), errors.Is(err, conversation.ErrTooLong):
		status = http.StatusBadRequest
	default:
		h.Log.Error("could not serve the relay, which will try again", "error", err)
	}
	http.Error(w, http.StatusText(status), status)
}

func verified(r *http.Request, secret string) (asked request, err error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes))
	if err != nil {
		return asked, err
	}
	stamp := r.Header.Get(timeHeader)
	if !channel.SameSecret(r.Header.Get(signatureHeader), channel.HexHMAC(secret, stamp+".", body)) || !channel.Recent(stamp, signatureLifetime) {
		return asked, channel.ErrForged
	}
	if json.Unmarshal(body, &asked) != nil || asked.Arrival != nil && (asked.Arrival.ID == "" || asked.Arrival.From.Platform == "") {
		return asked, channel.ErrMalformed
	}
	return asked, nil
}

func (h Handler) answer(r *http.Request, cfg *config.Config) (answer response, err error) {
	ctx, q := r.Context(), queue{cfg.Agent, h.Table}
	asked, err := verified(r, cfg.Env[SecretVariable])
	if err == nil && asked.Arrival != nil {
		if err = keepFiles(ctx, cfg, q, asked); err == nil {
			err = h.Accept(ctx, cfg.Agent, channel.Incoming(*asked.Arrival))
		}
	}
	if err == nil && asked.Done != "" {
		err = q.remove(ctx, asked.Done)
	}
	if err == nil && asked.Take {
		answer.Reply, err = q.take(ctx, asked.Busy)
	}
	return answer, err
}

// keepFiles keeps nothing of a stranger's.
func keepFiles(ctx context.Context, cfg *config.Config, q queue, asked request) error {
	if len(asked.Files) == 0 {
		return nil
	}
	known, err := people.Store{Config: cfg, Table: q.table}.Directory(ctx)
	if err != nil {
		return err
	}
	if _, allowed := known.Identify(people.At(asked.Arrival.From), asked.Arrival.Account); !allowed {
		return nil
	}
	for ref, data := range asked.Files {
		if err := q.save(ctx, fileName(asked.Arrival.From, ref), data); err != nil {
			return err
		}
	}
	return nil
}
