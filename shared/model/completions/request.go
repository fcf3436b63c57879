// Package completions speaks Chat Completions, OpenAI's older API, which most providers and local servers imitate.
package completions

import (
	"encoding/json"
	"slices"
	"strings"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

type body struct {
	Model               string            `json:"model"`
	Messages            []message         `json:"messages"`
	Tools               []tool            `json:"tools,omitempty"`
	ToolChoice          string            `json:"tool_choice,omitempty"`
	MaxTokens           int               `json:"max_tokens,omitempty"`
	MaxCompletionTokens int               `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string            `json:"reasoning_effort,omitempty"`
	Reasoning           map[string]string `json:"reasoning,omitempty"`
	Stream              bool              `json:"stream"`
	StreamOptions       map[string]bool   `json:"stream_options,omitempty"`
}

type tool struct {
	Type     string     `json:"type"`
	Function definition `json:"function"`
}

type definition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

type message struct {
	Role       string  `json:"role"`
	Content    content `json:"content"`
	ToolCalls  []call  `json:"tool_calls,omitempty"`
	ToolCallID string  `json:"tool_call_id,omitempty"`
	reasoning
}

// reasoning holds the fields that come with an answer and go back with it.
type reasoning struct {
	Reasoning        string   `json:"reasoning,omitempty"`
	ReasoningContent string   `json:"reasoning_content,omitempty"`
	ReasoningDetails []detail `json:"reasoning_details,omitempty"`
}

// thought is an answer's reasoning as it is kept for replay. Mistral's is a Part of the content.
type thought struct {
	reasoning
	Part *part `json:"part,omitempty"`
}

type detail map[string]json.RawMessage

type call struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type part struct {
	Type         string             `json:"type"`
	Text         string             `json:"text,omitempty"`
	ImageURL     map[string]string  `json:"image_url,omitempty"`
	Thinking     []part             `json:"thinking,omitempty"`
	Signature    string             `json:"signature,omitempty"`
	CacheControl *wire.CacheControl `json:"cache_control,omitempty"`
}

type content []part

// MarshalJSON prefers a plain string, which is all that some servers take.
func (c content) MarshalJSON() ([]byte, error) {
	if len(c) == 1 && c[0].Type == "text" && c[0].CacheControl == nil {
		return json.Marshal(c[0].Text)
	}
	return json.Marshal([]part(c))
}

// exemptSignature is what Gemini accepts on a call that another model made.
const exemptSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func encode(r model.Request) body {
	b := body{Model: r.Model, Stream: true, Messages: append(system(r), history(r)...)}
	for _, spec := range r.Tools {
		b.Tools = append(b.Tools, tool{"function", definition{spec.Name, spec.Description, spec.Schema}})
	}
	if r.ForbidTools && len(b.Tools) > 0 {
		b.ToolChoice = "none"
	}
	if r.Quirks.CompletionTokens {
		b.MaxCompletionTokens = r.MaxOutput
	} else {
		b.MaxTokens = r.MaxOutput
	}
	if r.Quirks.NestedEffort && r.Effort != "" {
		b.Reasoning = map[string]string{"effort": r.Effort}
	} else {
		b.ReasoningEffort = r.Effort
	}
	if !r.Quirks.NoStreamOptions {
		b.StreamOptions = map[string]bool{"include_usage": true}
	}
	return b
}

func system(r model.Request) []message {
	if len(r.System) == 0 {
		return nil
	}
	if r.CacheTTL == "" {
		return []message{{Role: "system", Content: contentOf(strings.Join(r.System, "\n\n"), nil)}}
	}
	parts := make(content, len(r.System))
	for i, text := range r.System {
		parts[i] = part{Type: "text", Text: text}
		if r.MarksSystem(i) {
			parts[i].CacheControl = wire.Mark(r.CacheTTL)
		}
	}
	return []message{{Role: "system", Content: parts}}
}

func history(r model.Request) []message {
	var messages []message
	var shown []model.Image
	for i, m := range r.Messages {
		switch m.Role {
		case model.Assistant:
			messages = append(messages, assistant(m, r.Quirks))
		case model.User:
			messages = append(messages, message{Role: "user", Content: contentOf(m.Text, append(shown, m.Images...))})
			shown = nil
		case model.Tool:
			// A tool message holds only text, so its images follow the last result of the batch.
			messages = append(messages, message{Role: "tool", ToolCallID: m.CallID, Content: contentOf(m.Text, nil)})
			shown = append(shown, m.Images...)
			if len(shown) > 0 && (i+1 == len(r.Messages) || r.Messages[i+1].Role == model.Assistant) {
				messages = append(messages, message{Role: "user", Content: contentOf("Images from the tool results above:", shown)})
				shown = nil
			}
		}
	}
	for i, m := range messages {
		// Only text takes a mark, and a message has at most one such part.
		if at := slices.IndexFunc(m.Content, func(p part) bool { return p.Type == "text" }); at >= 0 && r.MarksMessage(i, len(messages)) {
			m.Content[at].CacheControl = wire.Mark(r.CacheTTL)
		}
	}
	return messages
}

func assistant(m model.Message, quirks model.Quirks) message {
	out := message{Role: "assistant", Content: contentOf(m.Text, nil)}
	for _, p := range wire.Parts(m) {
		var kept thought
		if p.Kind == wire.Reasoning && json.Unmarshal(p.Opaque, &kept) == nil {
			if out.reasoning = kept.reasoning; kept.Part != nil {
				out.Content = append(content{*kept.Part}, out.Content...)
			}
		}
		if p.Kind == wire.Call {
			out.ToolCalls = append(out.ToolCalls, call{p.Call.ID, "function", function{p.Call.Name, p.Call.Arguments}, p.Opaque})
		}
	}
	if quirks.SignedCalls && len(out.ToolCalls) > 0 && out.ToolCalls[0].ExtraContent == nil {
		out.ToolCalls[0].ExtraContent = json.RawMessage(exemptSignature)
	}
	if quirks.AlwaysReasoned && out.ReasoningContent == "" {
		out.ReasoningContent = " "
	}
	return out
}

func contentOf(text string, images []model.Image) content {
	var parts content
	if text != "" {
		parts = append(parts, part{Type: "text", Text: text})
	}
	for _, image := range images {
		parts = append(parts, part{Type: "image_url", ImageURL: map[string]string{"url": wire.DataURL(image)}})
	}
	return parts
}
