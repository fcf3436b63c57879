package openaiapi

import (
	"errors"
	"fmt"
	"net/http"

	"talaria/shared/channel/client"
	"talaria/shared/state/conversation"
	"talaria/shared/state/rate"
	"talaria/shared/state/token"
)

// refusal is an error that the caller may read.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "invalid_request", format, args...)
}

func (x *exchange) explain(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	if exceeded, ok := errors.AsType[*rate.Exceeded](err); ok {
		exceeded.SetRetryAfter(x.w.Header())
		return refuse(http.StatusTooManyRequests, "rate_limit_exceeded", "%v", err)
	}
	switch {
	case errors.Is(err, token.ErrInvalid):
		return refuse(http.StatusUnauthorized, "invalid_api_key", "%v; `talaria token create` makes one", err)
	case errors.Is(err, client.ErrNoRun):
		return refuse(http.StatusNotFound, "not_found", "%v", err)
	case errors.Is(err, client.ErrKeyReused):
		return refuse(http.StatusConflict, "idempotency_key_reused", "%v", err)
	case errors.Is(err, client.ErrBadAnswer):
		return refuse(http.StatusBadRequest, "invalid_choice", "%v", err)
	case errors.Is(err, conversation.ErrTooLong):
		return refuse(http.StatusRequestEntityTooLarge, "too_large", "%v", err)
	}
	x.Log.ErrorContext(x.r.Context(), "an API request failed", "route", x.r.Pattern, "error", err)
	return refuse(http.StatusInternalServerError, "internal_error", "the request failed on the server, whose log says why")
}

// fail answers in OpenAI's form, as the last event if a stream has begun.
func (x *exchange) fail(err error) {
	problem, header := x.explain(err), x.w.Header()
	details := object{"message": problem.message, "code": problem.code, "param": nil, "type": "invalid_request_error"}
	if problem.status >= http.StatusInternalServerError {
		details["type"] = "server_error"
	}
	if run := header.Get(runHeader); run != "" {
		details["run_id"] = run
	}
	if x.stream != nil {
		_ = x.stream.send("", object{"error": details}) // The caller may have left.
		return
	}
	if problem.status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if header.Get(runHeader) != "" || problem.status == http.StatusConflict {
		// OpenAI's clients would otherwise send the request again, and its tools would run twice.
		header.Set("X-Should-Retry", "false")
	}
	_ = writeJSON(x.w, problem.status, object{"error": details})
}
