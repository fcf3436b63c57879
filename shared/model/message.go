// Package model is the one vendor-neutral view of a language model. Each wire
// dialect lives in a package below it, so that importing this one links none.
package model

import "encoding/json"

// Role says who speaks in a message.
type Role string

// The roles. The system prompt is a field of Request, not a message.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation, in the form in which it is stored.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Images go with user and tool messages.
	Images []Image `json:"images,omitempty"`

	Calls  []Call  `json:"calls,omitempty"`
	Replay *Replay `json:"replay,omitempty"`

	// CallID ties a tool message to a call of the assistant message before it.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Image is a picture that the model is shown.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// Call is the model's request to run a tool.
type Call struct {
	// ID is the provider's, and may be empty or used again.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a JSON object: "{}" when Problem is set.
	Arguments string `json:"arguments"`
	// Problem tells the model why the call cannot run, such as arguments that were cut off.
	Problem string `json:"problem,omitempty"`
}

// Replay is what a provider wants back unchanged with an assistant message:
// reasoning blocks, signatures. Dropping it always leaves a usable message.
type Replay struct {
	// Source is the "provider:model" that made it, and the only one that is sent it.
	Source string `json:"source"`
	// Data is in the dialect's own form. It is a string so that storing it changes no byte.
	Data string `json:"data"`
}

// ToolSpec describes a tool to the model.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Usage counts the tokens of a call. The three kinds of input do not overlap.
type Usage struct {
	Input      int `json:"input,omitempty"`
	CacheRead  int `json:"cache_read,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	Output     int `json:"output,omitempty"`
	// MicroUSD is the cost in millionths of a dollar. It means nothing unless Priced.
	MicroUSD int64 `json:"micro_usd,omitempty"`
	Priced   bool  `json:"priced,omitempty"`
	// Assumed means that the model's price is not known, and that its provider's dearest stood in for it.
	Assumed bool `json:"assumed,omitempty"`
}

// Prompt is the whole size of the request.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Plus sums two usages. The sum is priced only if all of its tokens are.
func (u Usage) Plus(v Usage) Usage {
	if u == (Usage{}) {
		return v
	}
	return Usage{
		Input: u.Input + v.Input, CacheRead: u.CacheRead + v.CacheRead, CacheWrite: u.CacheWrite + v.CacheWrite,
		Output: u.Output + v.Output, MicroUSD: u.MicroUSD + v.MicroUSD, Priced: u.Priced && (v.Priced || v == Usage{}),
		Assumed: u.Assumed || v.Assumed,
	}
}
