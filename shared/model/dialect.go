package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Dialect makes one attempt at a request, in one provider's wire format. It
// never retries. With an error it still returns what had arrived.
type Dialect func(ctx context.Context, at Endpoint, request Request) (Reply, error)

// Endpoint says where and as whom to ask.
type Endpoint struct {
	BaseURL string
	// Key may be empty, for a local server.
	Key     string
	Headers map[string]string
	HTTP    *http.Client
}

// Request is ready for the wire: its history is paired, has no empty message
// and no repeated call id, and holds only this model's Replay.
type Request struct {
	Model       string
	System      []string
	Tools       []ToolSpec
	Messages    []Message
	ForbidTools bool
	MaxOutput   int
	// Effort is the reasoning effort. Empty leaves it to the model.
	Effort string
	// CacheTTL is "5m" or "1h". Empty means no cache marks.
	CacheTTL string
	CacheKey string
	// ExtraBody is a JSON object whose fields override those of the request.
	ExtraBody json.RawMessage
	Quirks    Quirks
	// OnProgress is called for all real output, and never for a keep-alive.
	// text is the new part of the answer, and unseen the bytes of all else, such as reasoning and calls.
	OnProgress func(text string, unseen int)
}

// Quirks are the ways in which servers depart from plain Chat Completions.
type Quirks struct {
	// CompletionTokens names the output cap max_completion_tokens.
	CompletionTokens bool
	// NoStreamOptions leaves out stream_options.
	NoStreamOptions bool
	// NestedEffort sends reasoning.effort in place of reasoning_effort.
	NestedEffort bool
	// SignedCalls marks the calls that another model made as exempt from the signature check.
	SignedCalls bool
	// AlwaysReasoned gives every assistant message a reasoning_content field, whichever model wrote it.
	AlwaysReasoned bool
}

// Progress reports output to OnProgress, if that is set.
func (r Request) Progress(text string, unseen int) {
	if r.OnProgress != nil {
		r.OnProgress(text, unseen)
	}
}

// MarksSystem reports whether a part of the system prompt carries a cache mark.
// Only the first does: providers allow four marks, and the messages take three.
func (r Request) MarksSystem(part int) bool { return r.CacheTTL != "" && part == 0 }

// MarksMessage reports whether message i of the n on the wire carries a cache mark.
func (r Request) MarksMessage(i, n int) bool { return r.CacheTTL != "" && i >= n-3 }

// Reply is an answer as it came: the arguments of its calls are unchecked, and its Replay has no Source.
type Reply struct {
	Message Message
	Usage   Usage
	Stop    Stop
}

// Stop says why an answer ended.
type Stop int

// The reasons.
const (
	Finished Stop = iota
	OutOfTokens
	Filtered
)

// ErrCut means that an answer broke off before its end.
var ErrCut = errors.New("the answer broke off")

// ErrNotAnAPI means that the server sent something other than a model's answer, such as a web page.
var ErrNotAnAPI = errors.New("the reply is not from a model API")

// APIError is a provider's refusal, whether it came as an HTTP status or inside a stream.
type APIError struct {
	// Status is zero for an error in a stream that named none.
	Status int
	// Code joins the error's code and type.
	Code       string
	Message    string
	RetryAfter time.Duration
}

func (e *APIError) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}
