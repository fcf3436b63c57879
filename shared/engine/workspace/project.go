package workspace

import (
	"context"
	"slices"
	"strings"

	"talaria/shared/engine/prompt"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

// Projects finds the instructions that a granted folder holds for the model.
type Projects struct {
	Workspaces Workspaces
	Files      prompt.Project
}

// Project is the section of the prompt with a project's instructions. It reads only folders that a person granted. The model can write its own
// workspace, so a file there would let a page that it once read instruct it for ever.
func (p Projects) Project(_ context.Context, scene conversation.Scene) (string, error) {
	if dirs := p.Workspaces.place(scene).Workdirs; len(dirs) > 0 {
		return p.Files.Context(dirs[0]), nil
	}
	return "", nil
}

// Discovering adds a subfolder's instructions to the first result that touches it, which leaves the prompt as it is.
func (p Projects) Discovering(t tool.Tool) tool.Tool {
	if t.Paths == nil || len(p.Workspaces.Workdirs) == 0 {
		return t
	}
	run := t.Run
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		dirs := p.Workspaces.place(call.Scene).Workdirs
		if err != nil || len(dirs) == 0 {
			return result, err
		}
		seen := func(heading string) bool {
			return strings.Contains(result.Text, heading) ||
				slices.ContainsFunc(call.History, func(e conversation.Entry) bool { return strings.Contains(e.Message.Text, heading) })
		}
		for _, path := range t.Paths(call.Arguments) {
			if found := p.Files.Below(dirs[0], p.Workspaces.Open(call.Scene).Traits().Abs(path), seen); found != "" {
				result.Text += "\n\n" + found
			}
		}
		return result, nil
	}
	return t
}
