// Package results is the tool that reads on in a result too long for the context.
package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/tool"
)

const (
	defaultPage = 20_000
	maxPage     = 90_000
	minPage     = 500
)

type arguments struct {
	ID     string `json:"id"`
	Offset int    `json:"offset,omitempty" jsonschema:"in characters"`
	Limit  int    `json:"limit,omitempty"`
}

// Tool returns read_result.
func Tool(conversations *conversation.Store) tool.Tool {
	return tool.New(tool.Tool{
		Name: "read_result", Description: "Read a stored result, or read on in one that was cut short.", Repeatable: true, Parallel: true,
	}, func(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
		text, err := conversations.Result(ctx, call.Session.ID, in.ID)
		if errors.Is(err, store.ErrNotFound) {
			return tool.Result{}, fmt.Errorf("this session has no stored result %.40q", in.ID)
		}
		if err != nil {
			return tool.Result{}, err
		}
		taint, err := conversations.ResultTaint(ctx, call.Session.ID, in.ID)
		return tool.Result{Text: page([]rune(text), in, call.MaxTokens), Taint: cmp.Or(taint, taintOfCall(call, in.ID))}, err
	})
}

// taintOfCall is that of the result that was cut short. If compression has taken that, it may have been any in the session.
func taintOfCall(call tool.Call, id string) string {
	found, taint := false, ""
	for _, entry := range call.History {
		if entry.Message.Role == model.Tool && entry.Tool != call.Name && strings.Contains(entry.Message.Text, id) {
			found, taint = true, cmp.Or(taint, entry.Taint)
		}
	}
	if !found {
		return call.Session.Taint
	}
	return taint
}

// page is small enough never to be cut short itself.
func page(text []rune, in arguments, maxTokens int) string {
	const footerTokens = 40
	start, size := min(max(in.Offset, 0), len(text)), min(in.Limit, maxPage)
	if size <= 0 {
		size = defaultPage
	}
	size = min(size, len(text)-start)
	for maxTokens > 0 && size > minPage && model.EstimateText(string(text[start:start+size]))+footerTokens > maxTokens {
		size = size * 3 / 4
	}
	end := start + size
	if end == len(text) {
		return fmt.Sprintf("%s\n\n[The end, at %d characters.]", string(text[start:end]), end)
	}
	return fmt.Sprintf("%s\n\n[Next offset: %d of %d.]", string(text[start:end]), end, len(text))
}
