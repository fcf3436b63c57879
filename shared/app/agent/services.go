package agent

import (
	"context"
	"fmt"

	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/state/spend"
	"talaria/shared/tool/service"
)

// payFor is the service.Meter: it holds searches and media to the same caps and ledger as model calls.
func (a *Agent) payFor(ctx context.Context, scene conversation.Scene, charge service.Charge) (func(billed bool), error) {
	if a.Config.Suspended() {
		return nil, &llm.RefusedError{Reason: suspended}
	}
	m, who := &meter{Agent: a}, scene.Account(charge.Purpose)
	call := spend.Call{Person: who.Person, Conversation: who.Conversation, Turn: who.Turn, Job: who.Job, Purpose: charge.Purpose, Model: charge.Name}
	hold, usage, err := a.Ledger.ReserveService(ctx, call, charge.Units)
	if err != nil {
		return nil, fmt.Errorf("the %s was not started: %w", charge.Purpose, m.refuse(ctx, who, err))
	}
	return func(billed bool) {
		if !billed {
			usage = model.Usage{Priced: true}
		}
		if hold != nil {
			m.settle(context.WithoutCancel(ctx), who, hold, usage)
		}
	}, nil
}
