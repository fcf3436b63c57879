package agent

import (
	"talaria/shared/engine/command"
	"talaria/shared/tool/delegate"
)

func (b *builder) subagents() {
	settings := b.Config.Delegation
	b.tools = append(b.tools, delegate.Tool(delegate.Settings{Model: settings.Model, MaxCalls: settings.MaxIterations, Gate: b.Approvals}))
	background := command.Background{Conversations: b.Conversations, Gate: b.Approvals}
	b.commands = append(b.commands, background.Command())
	b.Engine.Finishers = append(b.Engine.Finishers, background.Finish)
}
