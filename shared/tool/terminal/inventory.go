package terminal

import (
	"context"
	"slices"
	"strings"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const inventoryHeading = "\n\n[About this sandbox] "

// surveying adds what a sandbox has and lacks to the first result in a context, where the prompt could not say.
// To look any earlier would start a paid or distant machine for a chat that needs none.
func (s Shell) surveying(t tool.Tool) tool.Tool {
	run := t.Run
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		workspace := s.Open(call.Scene)
		told := func(entry conversation.Entry) bool { return strings.Contains(entry.Message.Text, inventoryHeading) }
		if err != nil || workspace.Traits().Inventory != "" || slices.ContainsFunc(call.History, told) {
			return result, err
		}
		if inventory, err := sandbox.Survey(ctx, workspace); err == nil { // The command's own result matters more.
			result.Text += inventoryHeading + inventory
		}
		return result, nil
	}
	return t
}
