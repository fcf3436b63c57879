package meter

import (
	"context"
	"fmt"

	"talaria/shared/engine/admit"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/state/spend"
	"talaria/shared/tool/service"
)

// PayFor is the service.Meter: it holds searches and media to the same caps and ledger as model calls.
func (m *Meter) PayFor(ctx context.Context, scene conversation.Scene, charge service.Charge) (func(billed bool), error) {
	if m.Ledger.Config.Suspended() {
		return nil, &llm.RefusedError{Reason: admit.Suspended}
	}
	who := scene.Account(charge.Purpose)
	call := spend.Call{Person: who.Person, Conversation: who.Conversation, Turn: who.Turn, Job: who.Job, Purpose: charge.Purpose, Model: charge.Name}
	hold, usage, err := m.Ledger.ReserveService(ctx, call, charge.Units)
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
