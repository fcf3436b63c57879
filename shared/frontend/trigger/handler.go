package trigger

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"talaria/shared/config"
	"talaria/shared/state/rate"
	"talaria/shared/state/schedule"
	"talaria/shared/store"
)

// Pattern is what Handler serves.
const Pattern = "POST /hooks/{agent}/webhook/{route}"

const maxRequestBytes = 1 << 20

// Handler takes signed events. One that is not signed costs no call to the store.
type Handler struct {
	Store   store.Store
	Configs config.Source
	Log     *slog.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, outcome, err := h.receive(w, r)
	if err != nil {
		h.Log.Error("could not take an event", "path", r.URL.Path, "error", err)
		status, outcome = http.StatusServiceUnavailable, "not stored; send it again"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"status": outcome}) // The sender may have hung up.
}

func (h Handler) receive(w http.ResponseWriter, r *http.Request) (status int, outcome string, err error) {
	const noRoute = "no such route"
	name := r.PathValue("route")
	cfg, err := h.Configs.Load(r.Context(), r.PathValue("agent"))
	if _, unknown := errors.AsType[*config.UnknownAgentError](err); unknown || err == nil && cfg.Env[SecretVariable(name)] == "" {
		return http.StatusNotFound, noRoute, nil
	}
	if err != nil {
		return 0, "", err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, oversized := errors.AsType[*http.MaxBytesError](err); oversized {
		return http.StatusRequestEntityTooLarge, "the body may have 1 MiB", nil
	}
	id, signed := verify(cfg.Env[SecretVariable(name)], r.Header, body)
	if err != nil || !signed {
		return http.StatusUnauthorized, "the signature is missing, wrong or too old", nil
	}
	event := Event{ID: id, Payload: payload(body)}
	if !json.Valid(event.Payload) {
		return http.StatusBadRequest, "the body must be JSON", nil
	}
	event.Type = cmp.Or(r.Header.Get("X-GitHub-Event"), event.value("type"), event.value("event_type"))
	started, err := start(r.Context(), schedule.Starter(cfg.Agent, h.Store), name, event, func(route schedule.Job) error {
		return rate.Take(r.Context(), h.Store.Table, cfg.Agent, "route/"+route.ID, cfg.Budget.MessagesPerMinute)
	})
	switch exceeded, throttled := errors.AsType[*rate.Exceeded](err); {
	case throttled:
		exceeded.SetRetryAfter(w.Header())
		return http.StatusTooManyRequests, err.Error(), nil
	case errors.Is(err, ErrNoRoute):
		return http.StatusNotFound, noRoute, nil
	case started:
		return http.StatusAccepted, "accepted", err
	default:
		return http.StatusOK, "ignored", err
	}
}

// verify checks either kind of signature, and returns what names the delivery.
func verify(secret string, header http.Header, body []byte) (id string, ok bool) {
	if signature, ok := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256="); ok {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		given, _ := hex.DecodeString(signature)
		return cmp.Or(header.Get("X-GitHub-Delivery"), hex.EncodeToString(given)), hmac.Equal(given, mac.Sum(nil))
	}
	signedBy := func(hook *standardwebhooks.Webhook, err error) bool {
		return err == nil && hook.Verify(body, header) == nil
	}
	// Senders differ on whether a secret without the prefix is base64.
	return header.Get(standardwebhooks.HeaderWebhookID), signedBy(standardwebhooks.NewWebhook(secret)) ||
		!strings.HasPrefix(secret, secretPrefix) && signedBy(standardwebhooks.NewWebhookRaw([]byte(secret)))
}

// payload also unwraps the form that GitHub sends by default.
func payload(body []byte) schedule.JSON {
	if bytes.HasPrefix(body, []byte("payload=")) {
		form, _ := url.ParseQuery(string(body)) // What cannot be parsed is then refused as not JSON.
		return schedule.JSON(form.Get("payload"))
	}
	return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
}
