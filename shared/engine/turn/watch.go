package turn

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	pollEvery = time.Second
	// cancelGrace is how long a cancelled step gets to hand in what it has.
	cancelGrace = 300 * time.Millisecond
)

// errAbandoned is the outcome of a step that did not return when it was cancelled.
var errAbandoned = errors.New("abandoned")

// outcome is what a step returned.
type outcome[T any] struct {
	value T
	err   error
}

// watch runs a step beside a watch on the inbox, and cancels it if the turn is halted.
// The step must not touch r. An error from watch itself means that the slice cannot go on.
func watch[T any](ctx context.Context, r *run, timeout time.Duration, step func(context.Context) (T, error)) (outcome[T], error) {
	r.steps++
	r.show(ctx)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) > 2*deadlineMargin {
		timeout = min(timeout, time.Until(deadline)-deadlineMargin)
	}
	stepCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan outcome[T], 1)
	engine := r.Engine
	go func() { done <- guarded(stepCtx, engine, step) }()

	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	var err error
	for err == nil && r.halt == nil && stepCtx.Err() == nil && (!r.rejoins || len(r.joiners()) == 0) {
		select {
		case result := <-done:
			return result, ctx.Err()
		case <-tick.C:
			err = r.look(ctx)
		case <-store.Knocks(ctx):
			err = r.look(ctx)
		case <-stepCtx.Done():
		}
	}
	cancel()
	if err == nil {
		err = ctx.Err()
	}
	select {
	case result := <-done:
		return result, err
	case <-time.After(cancelGrace):
		return outcome[T]{err: errAbandoned}, err
	}
}

// guarded turns a panic into an error, since under `talaria serve` it would end every conversation's work.
func guarded[T any](ctx context.Context, e *Engine, step func(context.Context) (T, error)) (result outcome[T]) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.ErrorContext(ctx, "panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			result.err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	result.value, result.err = step(ctx)
	return result
}

// look reads the inbox and acts on what cannot wait.
func (r *run) look(ctx context.Context) error {
	if err := r.peek(ctx); err != nil {
		return err
	}
	return r.control(ctx)
}

// peek only reads it. A failed read is only a missed look.
func (r *run) peek(ctx context.Context) error {
	err := r.Refresh(ctx)
	if errors.Is(err, conversation.ErrStale) {
		return err
	}
	if err != nil {
		r.Log.WarnContext(ctx, "inbox not read", "conversation", r.ID, "error", err)
	}
	return nil
}
