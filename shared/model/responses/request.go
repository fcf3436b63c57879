// Package responses speaks OpenAI's Responses API without server-side state:
// every request carries the whole history, encrypted reasoning included.
package responses

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// leastOutput is the smallest cap that the API takes.
const leastOutput = 16

type body struct {
	Model           string            `json:"model"`
	Instructions    string            `json:"instructions,omitempty"`
	Tools           []tool            `json:"tools,omitempty"`
	ToolChoice      string            `json:"tool_choice,omitempty"`
	Input           []json.RawMessage `json:"input"`
	MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
	Reasoning       map[string]string `json:"reasoning,omitempty"`
	Include         []string          `json:"include,omitempty"`
	PromptCacheKey  string            `json:"prompt_cache_key,omitempty"`
	Store           bool              `json:"store"`
	Stream          bool              `json:"stream"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is on unless it is sent, and would make every optional argument required.
	Strict bool `json:"strict"`
}

// label is what goes back with a message or a call, besides its content.
type label struct {
	ID    string `json:"id,omitempty"`
	Phase string `json:"phase,omitempty"`
}

type item struct {
	Type string `json:"type"`
	label
	Role             string `json:"role,omitempty"`
	Status           string `json:"status,omitempty"`
	Content          []part `json:"content,omitempty"`
	CallID           string `json:"call_id,omitempty"`
	Name             string `json:"name,omitempty"`
	Arguments        string `json:"arguments,omitempty"`
	EncryptedContent string `json:"encrypted_content,omitempty"`
	// Output is a string, or parts if there are images.
	Output json.RawMessage `json:"output,omitempty"`
}

type part struct {
	Type        string     `json:"type"`
	Text        string     `json:"text,omitempty"`
	Refusal     string     `json:"refusal,omitempty"`
	ImageURL    string     `json:"image_url,omitempty"`
	Detail      string     `json:"detail,omitempty"`
	Annotations []struct{} `json:"annotations,omitzero"`
}

func encode(r model.Request) body {
	b := body{Model: r.Model, Instructions: strings.Join(r.System, "\n\n"), Stream: true}
	// These models do not reason, and refuse to be asked for reasoning.
	if !strings.HasPrefix(r.Model, "gpt-4") && !strings.HasPrefix(r.Model, "gpt-3") {
		b.Include = []string{"reasoning.encrypted_content"}
	}
	if r.MaxOutput > 0 {
		b.MaxOutputTokens = max(r.MaxOutput, leastOutput)
	}
	if r.Effort != "" {
		b.Reasoning = map[string]string{"effort": r.Effort}
	}
	if r.CacheKey != "" {
		// The key may name a person, and holds at most 64 characters.
		sum := sha256.Sum256([]byte(r.CacheKey))
		b.PromptCacheKey = hex.EncodeToString(sum[:16])
	}
	for _, spec := range r.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: spec.Schema})
	}
	if r.ForbidTools && len(b.Tools) > 0 {
		b.ToolChoice = "none"
	}
	for _, m := range r.Messages {
		b.Input = append(b.Input, itemsOf(m)...)
	}
	return b
}

func itemsOf(m model.Message) []json.RawMessage {
	if m.Role == model.Assistant {
		return outputOf(m)
	}
	var parts []part
	if m.Text != "" {
		parts = append(parts, part{Type: "input_text", Text: m.Text})
	}
	for _, image := range m.Images {
		parts = append(parts, part{Type: "input_image", ImageURL: wire.DataURL(image), Detail: "auto"})
	}
	if m.Role == model.User {
		return []json.RawMessage{wire.JSON(item{Type: "message", Role: "user", Content: parts})}
	}
	result := item{Type: "function_call_output", CallID: m.CallID, Output: wire.JSON(m.Text)}
	if len(m.Images) > 0 {
		result.Output = wire.JSON(parts)
	}
	return []json.RawMessage{wire.JSON(result)}
}

func outputOf(m model.Message) []json.RawMessage {
	var items []json.RawMessage
	for _, p := range wire.Parts(m) {
		kept, _ := wire.Decode[label](p.Opaque) // A part from another model has none.
		switch p.Kind {
		case wire.Reasoning:
			items = append(items, p.Opaque)
		case wire.Text:
			items = append(items, saidBefore(kept, p.Text))
		case wire.Call:
			items = append(items, wire.JSON(item{Type: "function_call", label: kept, CallID: p.Call.ID, Name: p.Call.Name, Arguments: p.Call.Arguments}))
		}
	}
	return items
}

// saidBefore is an assistant's message. Only one that has its id goes back in the form in which it came.
func saidBefore(kept label, text string) json.RawMessage {
	message := item{Type: "message", label: kept, Role: "assistant"}
	if kept.ID == "" {
		return wire.JSON(struct {
			item
			Content string `json:"content"`
		}{message, text})
	}
	message.Status, message.Content = "completed", []part{{Type: "output_text", Text: text, Annotations: []struct{}{}}}
	return wire.JSON(message)
}
