package agent

import (
	"context"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
)

const suspended = "This agent has been suspended by its host."

// suspension answers each message of a suspended agent with that fact, so that none is lost in silence.
// The meter stops what has no new message: a turn under way, /retry, /compress.
func (b *builder) suspension() {
	if !b.Config.Suspended() {
		return
	}
	b.Curator.Every = 0
	b.Engine.Prefaces = []turn.Preface{func(_ context.Context, scene conversation.Scene) (turn.Addition, error) {
		return turn.Addition{Refusal: suspended, Silent: !scene.Input.Profile.Kind.Live()}, nil
	}}
}
