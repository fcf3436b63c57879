package agent

import (
	"context"

	"talaria/shared/engine/command"
	"talaria/shared/engine/prompt"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/results"
	"talaria/shared/tool/todo"
)

// turns adds what every conversation has.
func (b *builder) turns() {
	b.tools = append(b.tools, results.Tool(b.Conversations), todo.Lists{Conversations: b.Conversations}.Tool())
	b.commands = append(b.commands, command.Steering()...)
	b.Engine.Prefaces = append(b.Engine.Prefaces, b.clock)
	b.prompts.Context = append(b.prompts.Context, func(_ context.Context, scene conversation.Scene) (string, error) {
		return b.Outbox.Traits(scene.Input.From.Platform).Hint, nil
	})
}

func (a *Agent) clock(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	return turn.Addition{Text: prompt.Clock(scene.Input.Received, a.zone(ctx, scene))}, nil
}
