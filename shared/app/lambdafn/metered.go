package lambdafn

import (
	"context"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"talaria/shared/state/spend"
)

// Metered makes a function record its AWS use by agent, at the price of one write for each invocation.
func Metered[In, Out any](build func(Environment) Handler[In, Out]) func(Environment) Handler[In, Out] {
	return func(env Environment) Handler[In, Out] {
		table := env.Store.Table
		env.Store.Table = spend.Counted{Table: table}
		handle := build(env)
		return func(ctx context.Context, event In) (out Out, err error) {
			unrecorded := spend.Invocation(ctx, table, lambdacontext.MemoryLimitInMB, func(ctx context.Context) { out, err = handle(ctx, event) })
			if unrecorded != nil {
				env.Log.WarnContext(ctx, "this invocation's use of AWS was not recorded", "error", unrecorded)
			}
			return out, err
		}
	}
}
