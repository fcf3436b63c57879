package completions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// Complete is the model.Dialect of Chat Completions.
func Complete(ctx context.Context, at model.Endpoint, request model.Request) (model.Reply, error) {
	a := &answer{request: request}
	err := wire.Post(ctx, at, wire.Exchange{
		Path: "/chat/completions", Headers: wire.Bearer(at.Key), Body: encode(request), Extra: request.ExtraBody,
		OnEvent: a.event, OnWhole: a.whole,
	})
	if errors.Is(err, model.ErrCut) && a.finish != "" {
		err = nil // Only the end marker is missing.
	}
	return a.reply(), err
}

type chunk struct {
	Choices []struct {
		Delta        delta           `json:"delta"`
		Message      *delta          `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
	Groq  struct {
		Usage *usage `json:"usage"`
		// Error says why the stream stopped early.
		Error string `json:"error"`
	} `json:"x_groq"`
}

type delta struct {
	reasoning
	Content   looseContent `json:"content"`
	Refusal   string       `json:"refusal"`
	ToolCalls []callDelta  `json:"tool_calls"`
}

type callDelta struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type usage struct {
	Prompt     int      `json:"prompt_tokens"`
	Completion int      `json:"completion_tokens"`
	Total      int      `json:"total_tokens"`
	CacheHit   int      `json:"prompt_cache_hit_tokens"`
	Cost       *float64 `json:"cost"`
	// OwnKey means that OpenRouter used the customer's key at the provider, who bills Upstream on top of Cost.
	OwnKey      bool `json:"is_byok"`
	CostDetails struct {
		Upstream *float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
	Details struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
}

// looseContent is a string, or a list of parts.
type looseContent struct {
	text string
	// thinking and signature are from Mistral's thinking parts.
	thinking, signature string
}

func (c *looseContent) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	parts, _ := wire.Decode[[]part](data) // Content of any other shape counts as none.
	for _, p := range parts {
		c.text, c.signature = c.text+p.Text, c.signature+p.Signature
		for _, inner := range p.Thinking {
			c.thinking += inner.Text
		}
	}
	return nil
}

type answer struct {
	request model.Request
	text    strings.Builder
	// Each server has its own place for reasoning, and wants it back in the same one.
	reasoningContent, reasoning, thinking strings.Builder
	signature                             string
	details                               []detail
	calls                                 []*partialCall
	usage                                 model.Usage
	finish                                string
}

// The finish reasons that do not mean a whole answer, in every spelling that is known of them.
var (
	failedReasons   = regexp.MustCompile(`error|abort|malformed|insufficient_system_resource|unexpected_tool_call`)
	lengthReasons   = regexp.MustCompile(`length|max_tokens|context_window`)
	filteredReasons = regexp.MustCompile(`filter|sensitive|safety|recitation|prohibited|blocklist|spii|refusal|guardrail`)
)

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (a *answer) whole(data []byte) error {
	if !bytes.Contains(data, []byte(`"choices"`)) {
		return model.ErrNotAnAPI
	}
	return cmp.Or(a.event(data), wire.Done)
}

func (a *answer) event(data []byte) error {
	if string(data) == "[DONE]" {
		return wire.Done
	}
	c, err := wire.Decode[chunk](data)
	if err != nil {
		return err
	}
	if u := cmp.Or(c.Usage, c.Groq.Usage); u != nil {
		a.usage = u.neutral()
	}
	if c.Groq.Error != "" {
		return &model.APIError{Message: c.Groq.Error}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	if failure := wire.ErrorIn(fmt.Appendf(nil, `{"error":%s}`, choice.Error)); failure != nil {
		return failure
	}
	finish := strings.ToLower(choice.FinishReason)
	if failedReasons.MatchString(finish) {
		return &model.APIError{Message: "the model failed while answering (" + finish + ")"}
	}
	a.finish = cmp.Or(finish, a.finish)
	if choice.Message != nil && a.text.Len() == 0 && len(a.calls) == 0 {
		choice.Delta = *choice.Message
		for i := range choice.Delta.ToolCalls {
			choice.Delta.ToolCalls[i].Index = i
		}
	}
	a.add(choice.Delta)
	return nil
}

func (a *answer) add(d delta) {
	text := d.Content.text + d.Refusal
	a.text.WriteString(text)
	a.reasoningContent.WriteString(d.ReasoningContent)
	a.reasoning.WriteString(d.Reasoning)
	a.thinking.WriteString(d.Content.thinking)
	a.signature = cmp.Or(d.Content.signature, a.signature)
	unseen, parts := len(d.Content.thinking)+len(d.ReasoningContent)+len(d.Reasoning), len(a.details)+len(a.calls)
	for _, next := range d.ReasoningDetails {
		unseen += a.addDetail(next)
	}
	for _, next := range d.ToolCalls {
		a.addCall(next)
		unseen += len(next.ID) + len(next.Function.Name) + len(next.Function.Arguments) + len(next.ExtraContent)
	}
	if unseen += (len(a.details) + len(a.calls) - parts) * wire.PartBytes; len(text)+unseen > 0 {
		a.request.Progress(text, unseen)
	}
}

// addDetail joins the pieces of a reasoning block, whose signature covers its whole text. It returns the bytes that it added.
func (a *answer) addDetail(next detail) (added int) {
	if n := len(a.details); n > 0 {
		last := a.details[n-1]
		same := bytes.Equal(last["type"], next["type"]) && bytes.Equal(last["index"], next["index"])
		if same && last["data"] == nil && stringIn(last["signature"]) == "" {
			for name, value := range next {
				if name == "text" || name == "summary" {
					value = joinStrings(last[name], value)
				}
				added += max(len(value)-len(last[name]), 0)
				last[name] = value
			}
			return added
		}
	}
	if next != nil {
		a.details = append(a.details, next)
	}
	for name, value := range next {
		added += len(name) + len(value)
	}
	return added
}

// joinStrings joins two JSON strings without decoding the first, which grows with every event. Other values count as empty.
func joinStrings(first, second json.RawMessage) json.RawMessage {
	if !bytes.HasPrefix(first, []byte(`"`)) {
		first = json.RawMessage(`""`)
	}
	return append(first[:len(first)-1], wire.JSON(stringIn(second))[1:]...)
}

func (a *answer) addCall(d callDelta) {
	piece := stringIn(d.Function.Arguments)
	if bytes.HasPrefix(d.Function.Arguments, []byte("{")) {
		piece = string(d.Function.Arguments)
	}
	c := a.continued(d, piece)
	if c == nil {
		c = &partialCall{index: d.Index}
		a.calls = append(a.calls, c)
	}
	c.id = cmp.Or(c.id, d.ID)
	if name := d.Function.Name; strings.HasPrefix(name, c.name) {
		c.name = name
	} else {
		c.name += name
	}
	if string(c.arguments) == "{}" && strings.HasPrefix(piece, "{") {
		c.arguments = nil
	}
	c.arguments = append(c.arguments, piece...)
	if bytes.HasPrefix(d.ExtraContent, []byte("{")) {
		c.extra = d.ExtraContent
	}
}

// continued finds the call that a delta belongs to. Servers repeat or omit
// indexes, ids and names, so none of them settles it alone.
func (a *answer) continued(d callDelta, piece string) *partialCall {
	name := d.Function.Name
	for _, c := range slices.Backward(a.calls) {
		if c.index != d.Index || (d.ID != "" && c.id != "" && d.ID != c.id && name != "") {
			continue
		}
		if d.ID != "" && d.ID != c.id && slices.ContainsFunc(a.calls, func(o *partialCall) bool { return o.id == d.ID }) {
			continue
		}
		opens := strings.HasPrefix(piece, "{") || (name != "" && name != c.name)
		// Gateways to other dialects may open a call with {} and then stream its real arguments.
		placeholder := string(c.arguments) == "{}" && name == ""
		if opens && json.Valid(c.arguments) && !placeholder {
			return nil
		}
		return c
	}
	return nil
}

func (a *answer) reply() model.Reply {
	var parts []wire.Part
	if kept, ok := a.thought(); ok {
		parts = append(parts, wire.Part{Kind: wire.Reasoning, Opaque: wire.JSON(kept)})
	}
	parts = append(parts, wire.Part{Kind: wire.Text, Text: a.text.String()})
	for _, c := range a.calls {
		parts = append(parts, wire.Part{Kind: wire.Call, Opaque: c.extra, Call: model.Call{ID: c.id, Name: c.name, Arguments: string(c.arguments)}})
	}
	reply := model.Reply{Message: wire.Assemble(parts), Usage: a.usage}
	switch {
	case lengthReasons.MatchString(a.finish):
		reply.Stop = model.OutOfTokens
		if a.text.Len() == 0 && len(a.calls) == 0 {
			reply.Message.Replay = nil // The reasoning itself was cut short.
		}
	case filteredReasons.MatchString(a.finish):
		reply.Stop = model.Filtered
	}
	return reply
}

func (a *answer) thought() (kept thought, ok bool) {
	kept.ReasoningContent, kept.ReasoningDetails = a.reasoningContent.String(), a.details
	if kept.ReasoningContent == "" && len(a.details) == 0 {
		kept.Reasoning = a.reasoning.String() // Beside either of those it is only a copy.
	}
	if a.thinking.Len() > 0 {
		kept.Part = &part{Type: "thinking", Thinking: []part{{Type: "text", Text: a.thinking.String()}}, Signature: a.signature}
	}
	return kept, a.reasoningContent.Len()+a.reasoning.Len()+a.thinking.Len()+len(a.details) > 0
}

func (u usage) neutral() model.Usage {
	read := max(u.Details.Cached, u.CacheHit)
	out := model.Usage{
		Input: max(u.Prompt-read-u.Details.CacheWrite, 0), CacheRead: read, CacheWrite: u.Details.CacheWrite,
		// Gemini and xAI count reasoning in the total only.
		Output: max(u.Completion, u.Total-u.Prompt, 0),
	}
	if u.Cost == nil || *u.Cost < 0 || (u.OwnKey && u.CostDetails.Upstream == nil) {
		return out
	}
	cost := *u.Cost
	if u.OwnKey {
		cost += max(*u.CostDetails.Upstream, 0)
	}
	out.MicroUSD, out.Priced = int64(math.Round(cost*1e6)), true
	return out
}

func stringIn(data json.RawMessage) string {
	var text string
	_ = json.Unmarshal(data, &text) // Anything but a string counts as empty.
	return text
}
