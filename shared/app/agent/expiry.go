package agent

import (
	"context"

	"talaria/shared/engine/turn"
)

func (b *builder) expiry() {
	b.Engine.Finishers = append(b.Engine.Finishers, func(_ context.Context, ending *turn.Ending) error {
		ending.Writes = append(ending.Writes, b.Conversations.ExpireUnattended(ending.Scene)...)
		return nil
	})
}
