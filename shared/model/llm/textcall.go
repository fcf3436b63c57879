package llm

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/model"
)

// A server that lacks the right parser passes on a tool call in the notation that the model was trained in.
// Such a call is never run, since an answer that only quotes one would look the same.
var (
	callMarks = []string{
		"<tool_call>", "<tool_calls>", "<function=", "<function_calls>", "<invokename=", "<minimax:tool_call>", "[TOOL_CALLS]", "[Called",
		"<|python_tag|>", "<|tool_call", "<｜tool▁call", "<｜DSML｜", "<|channel|>commentaryto=",
	}
	callObjects = []string{`{"name"`, `{"function"`, `{"type":"function"`, `{"tool"`, `{"tool_calls"`}
	callFence   = regexp.MustCompile("^```(?:json|tool_call)?\\s*|\\s*```$")
)

// opening is the start of a text, without spaces.
func opening(text string) string {
	return strings.Join(strings.Fields(text[:min(len(text), 100)]), "")
}

// mayBeCall reports whether an unfinished answer could turn out to be a call.
func mayBeCall(text string) bool {
	could := func(start string, marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(start, mark) || strings.HasPrefix(mark, start) })
	}
	start := opening(text)
	return could(start, callMarks...) || strings.HasPrefix("```json", start) ||
		could(strings.TrimPrefix(callFence.ReplaceAllString(start, ""), "["), callObjects...)
}

// isCall reports whether a whole answer is a call of one of the tools.
func isCall(text string, tools []model.ToolSpec) bool {
	start := opening(text)
	if slices.ContainsFunc(callMarks, func(mark string) bool { return strings.HasPrefix(start, mark) }) {
		return slices.ContainsFunc(tools, func(t model.ToolSpec) bool { return strings.Contains(text, t.Name) })
	}
	if !mayBeCall(text) {
		return false
	}
	name := calledIn([]byte(callFence.ReplaceAllString(text, "")))
	return slices.ContainsFunc(tools, func(t model.ToolSpec) bool { return t.Name == name })
}

// calledIn is the name in a call, or in the first of a list of calls, that is written as JSON.
func calledIn(data []byte) string {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var call struct {
		Name, Tool, Description                string
		Arguments, Parameters, Input, Function json.RawMessage
		Calls                                  json.RawMessage `json:"tool_calls"`
	}
	switch {
	case model.JSONDepth(data) > model.MaxJSONDepth, json.Unmarshal(data, &call) != nil, call.Description != "":
		return "" // With a description, it is a tool's definition.
	case len(call.Arguments)+len(call.Parameters)+len(call.Input) > 0:
		return cmp.Or(call.Name, call.Tool)
	default:
		return calledIn(append(call.Calls, call.Function...))
	}
}

// remind tells the model why it is asked again. The exchange is not kept in the conversation.
func (t *trial) remind() {
	advice := "Make the call through the tool-calling interface, or answer in words."
	if len(t.wire.Tools) == 0 || t.wire.ForbidTools {
		advice = "You can use no tools now, so answer in words."
	}
	t.wire.Messages = append(t.wire.Messages,
		model.Message{Role: model.Assistant, Text: "(A tool call, written as text.)"},
		model.Message{Role: model.User, Text: "[Your reply was only a tool call written as text. It did not run and nobody saw it. " +
			advice + " If you meant to show it, put a sentence before it.]"})
}
