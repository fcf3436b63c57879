package anthropic

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// Complete is the model.Dialect of the Messages API. The base URL may end in /v1 or not.
func Complete(ctx context.Context, at model.Endpoint, request model.Request) (model.Reply, error) {
	at.BaseURL = strings.TrimSuffix(strings.TrimRight(at.BaseURL, "/"), "/v1")
	a := &answer{request: request, open: map[int]*partialBlock{}}
	err := wire.Post(ctx, at, wire.Exchange{
		Path: "/v1/messages", Headers: map[string]string{"X-Api-Key": at.Key, "Anthropic-Version": "2023-06-01"},
		Body: encode(request), Extra: request.ExtraBody, OnEvent: a.event, OnWhole: a.whole,
	})
	if errors.Is(err, model.ErrCut) && a.stop != "" {
		err = nil // Only the end marker is missing.
	}
	return a.reply(), err
}

type event struct {
	Type    string  `json:"type"`
	Index   int     `json:"index"`
	Message message `json:"message"`
	Block   block   `json:"content_block"`
	Usage   usage   `json:"usage"`
	Delta   struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		PartialJSON string `json:"partial_json"`
		Signature   string `json:"signature"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
}

type message struct {
	Content    []block `json:"content"`
	StopReason string  `json:"stop_reason"`
	Usage      usage   `json:"usage"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
}

type answer struct {
	request model.Request
	blocks  []*partialBlock
	open    map[int]*partialBlock
	usage   model.Usage
	stop    string
}

type partialBlock struct {
	block
	// streamed is the text, thinking or arguments that came in deltas.
	streamed []byte
}

func (a *answer) whole(data []byte) error {
	m, err := wire.Decode[message](data)
	if err != nil || (m.Content == nil && m.StopReason == "") {
		return model.ErrNotAnAPI
	}
	for i, b := range m.Content {
		a.start(i, b)
	}
	a.stop = cmp.Or(m.StopReason, "end_turn")
	a.count(m.Usage)
	return wire.Done
}

func (a *answer) event(data []byte) error {
	e, err := wire.Decode[event](data)
	switch e.Type {
	case "message_start":
		e.Message.Usage.Output = 0 // A placeholder, until message_delta.
		a.count(e.Message.Usage)
	case "content_block_start":
		a.start(e.Index, e.Block)
	case "content_block_delta":
		piece := e.Delta.Text + e.Delta.Thinking + e.Delta.PartialJSON
		if a.open[e.Index] == nil {
			a.start(e.Index, block{Type: "text"})
		}
		b := a.open[e.Index]
		b.streamed, b.Signature = append(b.streamed, piece...), b.Signature+e.Delta.Signature
		if size := len(piece) + len(e.Delta.Signature); size > 0 {
			a.request.Progress(e.Delta.Text, size-len(e.Delta.Text))
		}
	case "message_delta":
		a.stop = cmp.Or(e.Delta.StopReason, a.stop)
		a.count(e.Usage)
	case "message_stop":
		a.stop = cmp.Or(a.stop, "end_turn")
		return wire.Done
	}
	return err
}

func (a *answer) start(index int, b block) {
	a.open[index] = &partialBlock{block: b}
	a.blocks = append(a.blocks, a.open[index])
	a.request.Progress(b.Text, max(len(wire.JSON(b))-len(b.Text), wire.PartBytes))
}

// count takes the newest of each figure: they are running totals, and an event may leave some out.
func (a *answer) count(u usage) {
	a.usage = model.Usage{
		Input: cmp.Or(u.Input, a.usage.Input), Output: cmp.Or(u.Output, a.usage.Output),
		CacheRead: cmp.Or(u.CacheRead, a.usage.CacheRead), CacheWrite: cmp.Or(u.CacheWrite, a.usage.CacheWrite),
	}
}

func (a *answer) reply() model.Reply {
	reply := model.Reply{Usage: a.usage}
	switch a.stop {
	case "max_tokens", "model_context_window_exceeded", "":
		reply.Stop = model.OutOfTokens
	case "refusal":
		reply.Stop = model.Filtered
	}
	var parts []wire.Part
	for i, b := range a.blocks {
		streamed := string(b.streamed)
		switch {
		case b.Type == "text":
			parts = append(parts, wire.Part{Kind: wire.Text, Text: b.Text + streamed})
		case b.Type == "tool_use":
			// A streamed call opens with an input of {}, which says nothing if the answer ended there.
			cutOff := reply.Stop != model.Finished && i == len(a.blocks)-1
			if streamed == "" && (!cutOff || string(b.Input) != "{}") {
				streamed = string(b.Input)
			}
			parts = append(parts, wire.Part{Kind: wire.Call, Call: model.Call{ID: b.ID, Name: b.Name, Arguments: streamed}})
		case b.Type == "thinking" && b.Signature != "":
			b.Thinking = new(*cmp.Or(b.Thinking, new("")) + streamed)
			fallthrough
		case b.Type == "redacted_thinking":
			parts = append(parts, wire.Part{Kind: wire.Reasoning, Opaque: wire.JSON(b.block)})
		}
	}
	reply.Message = wire.Assemble(parts)
	return reply
}
