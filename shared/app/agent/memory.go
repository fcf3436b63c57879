package agent

import (
	"context"
	"strings"

	"talaria/shared/engine/command"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/tool/remember"
)

func (b *builder) memory() {
	settings := b.Config.Memory
	b.Memory = &memory.Store{Agent: b.Config.Agent, Table: b.Store.Table, Limits: map[memory.Target]int{
		memory.Notes: settings.MemoryCharLimit, memory.User: settings.UserCharLimit,
	}}
	b.tools = append(b.tools, remember.Tool(b.Memory, settings.WriteApproval))
	b.commands = append(b.commands, command.Memory(b.Memory))
	b.prompts.Memory = append(b.prompts.Memory, func(ctx context.Context, scene conversation.Scene) (string, error) {
		if scene.Input.Profile.Kind == conversation.Subagent {
			return "", nil
		}
		snapshot, err := b.Memory.Read(ctx, scene.Scope())
		return strings.TrimSpace(snapshot.Notes.Block() + "\n\n" + snapshot.User.Block()), err
	})
}
