// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"encoding/json"
	"slices"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

type body struct {
	Model        string             `json:"model"`
	MaxTokens    int                `json:"max_tokens"`
	Tools        []tool             `json:"tools,omitempty"`
	ToolChoice   map[string]string  `json:"tool_choice,omitempty"`
	System       []block            `json:"system,omitempty"`
	Messages     []wire.Turn[block] `json:"messages"`
	Thinking     map[string]string  `json:"thinking,omitempty"`
	OutputConfig map[string]string  `json:"output_config,omitempty"`
	Stream       bool               `json:"stream"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Thinking is a pointer because an empty one must still be sent.
	Thinking     *string            `json:"thinking,omitempty"`
	Signature    string             `json:"signature,omitempty"`
	Data         string             `json:"data,omitempty"`
	ID           string             `json:"id,omitempty"`
	Name         string             `json:"name,omitempty"`
	Input        json.RawMessage    `json:"input,omitempty"`
	ToolUseID    string             `json:"tool_use_id,omitempty"`
	Content      []block            `json:"content,omitempty"`
	IsError      bool               `json:"is_error,omitempty"`
	Source       *source            `json:"source,omitempty"`
	CacheControl *wire.CacheControl `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func encode(r model.Request) body {
	b := body{Model: r.Model, MaxTokens: r.MaxOutput, Stream: true}
	for _, spec := range r.Tools {
		b.Tools = append(b.Tools, tool{spec.Name, spec.Description, spec.Schema})
	}
	if r.ForbidTools && len(b.Tools) > 0 {
		b.ToolChoice = map[string]string{"type": "none"}
	}
	for i, text := range r.System {
		b.System = append(b.System, block{Type: "text", Text: text})
		if r.MarksSystem(i) {
			b.System[i].CacheControl = wire.Mark(r.CacheTTL)
		}
	}
	b.Messages = wire.Turns(r, blocksOf, func(blocks []block) []block {
		for i, candidate := range slices.Backward(blocks) {
			if candidate.Type != "thinking" && candidate.Type != "redacted_thinking" {
				blocks[i].CacheControl = wire.Mark(r.CacheTTL)
				break
			}
		}
		return blocks
	})
	thinking, level := wire.ClaudeThinking(r.Model, r.Effort)
	if thinking != "" {
		b.Thinking = map[string]string{"type": thinking}
	}
	if level != "" {
		b.OutputConfig = map[string]string{"effort": level}
	}
	return b
}

func blocksOf(m model.Message) []block {
	var blocks []block
	for _, image := range m.Images {
		blocks = append(blocks, block{Type: "image", Source: &source{"base64", image.MediaType, image.Data}})
	}
	for _, part := range wire.Parts(m) {
		switch part.Kind {
		case wire.Text:
			blocks = append(blocks, block{Type: "text", Text: part.Text})
		case wire.Call:
			blocks = append(blocks, block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: json.RawMessage(part.Call.Arguments)})
		case wire.Reasoning:
			if thought, err := wire.Decode[block](part.Opaque); err == nil && thought.Type != "" {
				blocks = append(blocks, thought)
			}
		}
	}
	if m.Role == model.Tool {
		return []block{{Type: "tool_result", ToolUseID: m.CallID, Content: blocks, IsError: m.Failed}}
	}
	return blocks
}
