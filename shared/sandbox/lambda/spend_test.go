package lambda_test

import (
	"context"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/sandbox"
	"talaria/shared/state/spend"
	"talaria/shared/store/inmemory"
)

func TestACommandsTimeIsRecordedForItsAgent(t *testing.T) {
	_, function := newCloud(t)
	ledger := spend.Ledger{Config: &config.Config{Agent: "main"}, Table: inmemory.New().Table}
	// The caller has no memory, so all the GB-seconds are the sandbox's.
	err := spend.Invocation(t.Context(), ledger.Table, 0, func(ctx context.Context) {
		if _, err := open(function).Run(ctx, sandbox.Command{Script: "sleep 0.1"}); err != nil {
			t.Error(err)
		}
	})
	use, readErr := ledger.AWS(t.Context(), time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
	if use.GBSeconds < 0.2 || use.Requests != 2 || err != nil || readErr != nil {
		t.Errorf("recorded %+v (%v, %v)", use, err, readErr)
	}
}
