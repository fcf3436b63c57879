package responses

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// Complete is the model.Dialect of the Responses API.
func Complete(ctx context.Context, at model.Endpoint, request model.Request) (model.Reply, error) {
	a := &answer{request: request, items: map[int]*partialItem{}}
	err := wire.Post(ctx, at, wire.Exchange{
		Path: "/responses", Headers: wire.Bearer(at.Key), Body: encode(request), Extra: request.ExtraBody,
		OnEvent: a.event, OnWhole: a.end,
	})
	return a.reply(), err
}

type event struct {
	Type     string          `json:"type"`
	Index    int             `json:"output_index"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response json.RawMessage `json:"response"`
}

type response struct {
	Status     string            `json:"status"`
	Output     []json.RawMessage `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached     int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

type answer struct {
	request model.Request
	items   map[int]*partialItem
	usage   model.Usage
	stop    model.Stop
}

type partialItem struct {
	raw json.RawMessage
	// streamed stands in for the content until the item is done.
	streamed []byte
	done     bool
}

func (a *answer) at(index int) *partialItem {
	if a.items[index] == nil {
		a.items[index] = &partialItem{raw: json.RawMessage(`{"type":"message"}`)}
		a.request.Progress("", wire.PartBytes)
	}
	return a.items[index]
}

func (a *answer) event(data []byte) error {
	e, err := wire.Decode[event](data)
	switch e.Type {
	case "response.output_item.added", "response.output_item.done":
		a.at(e.Index).raw, a.at(e.Index).done = e.Item, e.Type == "response.output_item.done"
		// A finished item repeats what was streamed.
		a.request.Progress("", max(len(e.Item)-len(a.at(e.Index).streamed), 0))
	case "response.output_text.delta", "response.refusal.delta":
		a.at(e.Index).streamed = append(a.at(e.Index).streamed, e.Delta...)
		a.request.Progress(e.Delta, 0)
	case "response.function_call_arguments.delta":
		a.at(e.Index).streamed = append(a.at(e.Index).streamed, e.Delta...)
		a.request.Progress("", len(e.Delta))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		a.request.Progress("", len(e.Delta))
	case "response.completed", "response.incomplete", "response.failed":
		return a.end(e.Response)
	}
	return err
}

func (a *answer) end(data []byte) error {
	if failure := wire.ErrorIn(data); failure != nil {
		return failure
	}
	r, err := wire.Decode[response](data)
	if err != nil || (r.Status == "" && r.Output == nil && len(a.items) == 0) {
		return model.ErrNotAnAPI
	}
	if len(r.Output) > 0 {
		clear(a.items)
	}
	for i, raw := range r.Output {
		a.items[i] = &partialItem{raw: raw, done: true}
	}
	u := r.Usage
	a.usage = model.Usage{
		Input: max(u.Input-u.Details.Cached-u.Details.CacheWrite, 0), CacheRead: u.Details.Cached, CacheWrite: u.Details.CacheWrite, Output: u.Output,
	}
	switch {
	case r.Status == "failed":
		return &model.APIError{Message: "the model failed while answering"}
	case r.Incomplete.Reason == "content_filter":
		a.stop = model.Filtered
	case r.Status == "incomplete":
		a.stop = model.OutOfTokens
	}
	return wire.Done
}

func (a *answer) reply() model.Reply {
	var parts []wire.Part
	// The API refuses an id whose reasoning item is not sent with it.
	reasoningLost := false
	for _, index := range slices.Sorted(maps.Keys(a.items)) {
		partial := a.items[index]
		it, _ := wire.Decode[item](partial.raw) // An item that is missing has no type, and is skipped.
		if reasoningLost {
			it.ID = ""
		}
		content := it.Arguments
		for _, p := range it.Content {
			content += p.Text + p.Refusal
		}
		if !partial.done {
			content = string(partial.streamed)
		}
		switch {
		case it.Type == "reasoning" && partial.done && it.EncryptedContent != "":
			parts = append(parts, wire.Part{Kind: wire.Reasoning, Opaque: partial.raw})
		case it.Type == "reasoning":
			reasoningLost = true
		case it.Type == "message":
			parts = append(parts, wire.Part{Kind: wire.Text, Opaque: wire.JSON(it.label), Text: content})
		case it.Type == "function_call":
			parts = append(parts, wire.Part{Kind: wire.Call, Opaque: wire.JSON(it.label), Call: model.Call{ID: it.CallID, Name: it.Name, Arguments: content}})
		}
	}
	// Nor does it take reasoning that nothing follows.
	for len(parts) > 0 && parts[len(parts)-1].Kind == wire.Reasoning {
		parts = parts[:len(parts)-1]
	}
	return model.Reply{Message: wire.Assemble(parts), Usage: a.usage, Stop: a.stop}
}
