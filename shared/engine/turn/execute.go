package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"talaria/shared/base/clip"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const (
	maxResult = 100_000
	// resultPercent is the share of the model's window that one result may take.
	resultPercent = 15
)

type finished struct {
	tool.Result
	took time.Duration
}

// execution is a group of calls under way. It is apart from run because a call may outlive the slice.
type execution struct {
	*Engine
	group []planned
	calls []tool.Call

	mu      sync.Mutex
	results map[int]finished
}

func (e *Engine) launch(group []planned, calls []tool.Call) *execution {
	return &execution{Engine: e, group: group, calls: calls, results: map[int]finished{}}
}

func (x *execution) all(ctx context.Context) (struct{}, error) {
	var calls sync.WaitGroup
	for i := range x.group {
		calls.Go(func() {
			began := time.Now()
			result := x.fit(ctx, x.calls[i], x.one(ctx, x.group[i], x.calls[i]))
			x.mu.Lock()
			defer x.mu.Unlock()
			x.results[i] = finished{result, time.Since(began)}
		})
	}
	calls.Wait()
	return struct{}{}, nil
}

// result is that of the i-th call, or says that there is none.
func (x *execution) result(i int) finished {
	x.mu.Lock()
	defer x.mu.Unlock()
	if done, ok := x.results[i]; ok {
		return done
	}
	return finished{Result: tool.Failure(unknownOutcome)}
}

func (x *execution) one(ctx context.Context, p planned, call tool.Call) tool.Result {
	if p.refusal != "" {
		return tool.Failure(p.refusal)
	}
	ctx, cancel := context.WithTimeout(ctx, p.tool.Limit())
	defer cancel()
	result := guarded(ctx, x.Engine, func(ctx context.Context) (tool.Result, error) { return p.tool.Run(ctx, call) })
	switch {
	case result.err == nil:
		return result.value
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return tool.Failure(fmt.Sprintf("No result within %s. It may have been partly done.", p.tool.Limit()))
	case ctx.Err() != nil:
		return tool.Failure("Stopped by the user before it finished. It may have been partly done.")
	default:
		return tool.Failure(result.err.Error())
	}
}

// fit cleans a result, and swaps one that is too long for a preview and the way to the rest.
func (e *Engine) fit(ctx context.Context, call tool.Call, result tool.Result) tool.Result {
	result.Text, result.Images = e.clean(result.Text), llm.Shrunk(result.Images...)
	if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
	}
	length := utf8.RuneCountInString(result.Text)
	crowds := call.MaxTokens > 0 && length > 2*conversation.ResultPreview && model.EstimateText(result.Text) > call.MaxTokens
	if length <= maxResult && !crowds {
		return result
	}
	var err error
	if result.Text, err = e.Conversations.KeepResult(context.WithoutCancel(ctx), call.Session.ID, result.Text); err != nil {
		e.Log.WarnContext(ctx, "long result lost", "conversation", call.Conversation, "error", err)
	}
	return result
}

// reasonOf is a failed result in a few words for a person.
func reasonOf(result tool.Result) string {
	var failure struct {
		Error string `json:"error"`
	}
	if json.Unmarshal([]byte(result.Text), &failure) != nil || failure.Error == "" {
		failure.Error = result.Text
	}
	return clip.Runes(failure.Error, 300)
}
