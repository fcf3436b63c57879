package tool

import (
	"context"

	"talaria/shared/state/approval"
)

// KeepingAnswers has a gate keep "session" and "always" for any tool, so that a tool only has to ask.
func KeepingAnswers(gate *approval.Gate) func(Tool) Tool {
	return func(t Tool) Tool {
		run := t.Run
		t.Run = func(ctx context.Context, call Call) (Result, error) {
			if err := gate.Remember(ctx, call.Scene, call.Answer); err != nil {
				return Result{}, err
			}
			return run(ctx, call)
		}
		return t
	}
}
