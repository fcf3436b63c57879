package modeltest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/model"
)

type chatRequest struct {
	Model               string
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	ToolChoice          string `json:"tool_choice"`
	Tools               []struct{ Function functionSpec }
	Messages            []struct {
		Role             string
		Content          json.RawMessage
		ToolCallID       string                       `json:"tool_call_id"`
		ReasoningDetails []struct{ Signature string } `json:"reasoning_details"`
		ToolCalls        []struct {
			ID       string
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
}

type functionSpec struct {
	Name, Description string
	Parameters        json.RawMessage
}

func (f functionSpec) neutral() model.ToolSpec {
	return model.ToolSpec{Name: f.Name, Description: f.Description, Schema: f.Parameters}
}

func parseChat(r *Request) error {
	var body chatRequest
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.MaxOutput, r.ForbidTools = body.Model, cmp.Or(body.MaxTokens, body.MaxCompletionTokens), body.ToolChoice == "none"
	r.CacheMarks = bytes.Count(r.Body, []byte(`"cache_control":`))
	if body.Tools != nil && len(body.Tools) == 0 {
		return errors.New("tools must not be an empty list")
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.neutral())
	}
	for i, m := range body.Messages {
		message, err := openAIContent(m.Content)
		if err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
		if (m.ToolCalls != nil && len(m.ToolCalls) == 0) || (m.Role != "user" && len(message.Images) > 0) {
			return fmt.Errorf("message %d has an empty tool_calls list, or an image that is not the user's", i)
		}
		if m.Role == "system" && i == 0 {
			r.System = message.Text
			continue
		}
		message.Role, message.CallID = model.Role(m.Role), m.ToolCallID
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		for _, detail := range m.ReasoningDetails {
			r.Signatures = append(r.Signatures, detail.Signature)
		}
		r.Messages = append(r.Messages, message)
	}
	return nil
}

// openAIContent reads a string or a list of parts, in either of OpenAI's dialects.
func openAIContent(content json.RawMessage) (message model.Message, err error) {
	if len(content) == 0 || json.Unmarshal(content, &message.Text) == nil {
		return message, nil
	}
	var parts []struct {
		Type, Text string
		ImageURL   json.RawMessage `json:"image_url"`
	}
	if err := json.Unmarshal(content, &parts); err != nil {
		return message, err
	}
	for _, part := range parts {
		if part.Type == "thinking" {
			continue
		}
		if part.ImageURL == nil {
			err = errors.Join(err, addText(&message.Text, part.Text))
			continue
		}
		var address struct{ URL string }
		if json.Unmarshal(part.ImageURL, &address.URL) != nil {
			err = errors.Join(err, json.Unmarshal(part.ImageURL, &address))
		}
		mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(address.URL, "data:"), ";base64,")
		data, decodeErr := base64.StdEncoding.DecodeString(encoded)
		err = errors.Join(err, decodeErr)
		message.Images = append(message.Images, model.Image{MediaType: mediaType, Data: data})
	}
	return message, err
}

func addText(to *string, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("text blocks must not be blank")
	}
	if *to != "" {
		*to += "\n\n"
	}
	*to += text
	return nil
}

func chatFrames(reply Reply) (body, end []string) {
	delta := func(d object) { body = append(body, event(object{"choices": []object{{"index": 0, "delta": d}}})) }
	delta(object{"role": "assistant", "content": ""})
	if reply.Signature != "" {
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": "Thinking."}}})
		delta(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": reply.Signature}}})
	}
	for _, word := range words(reply.Text) {
		delta(object{"content": word})
	}
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for _, half := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
	}
	if reply.OutOfTokens {
		finish = "length"
	}
	u := reply.Usage
	usage := object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
		"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
	}
	if u.Priced {
		usage["cost"] = float64(u.MicroUSD) / 1e6
	}
	return body, []string{
		event(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}}),
		event(object{"choices": []object{}, "usage": usage}),
		"data: [DONE]\n\n",
	}
}
