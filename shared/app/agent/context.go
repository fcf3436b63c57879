package agent

import (
	"context"
	"slices"
	"strings"

	"talaria/shared/base/guard/scan"
	"talaria/shared/engine/command"
	"talaria/shared/engine/compact"
	"talaria/shared/engine/prompt"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/todo"
)

// context adds what shapes the model's context: personalities, project files and compression.
func (b *builder) context() {
	overlays := prompt.Personalities(b.Config.Personalities)
	project := prompt.Project{MaxCharacters: b.Config.ContextFileMaxChars, Log: b.Log}
	b.commands = append(b.commands, command.Personality(overlays), command.Compress())
	b.prompts.Context = append(b.prompts.Context,
		func(_ context.Context, scene conversation.Scene) (string, error) {
			return b.projectContext(project, scene), nil
		},
		func(_ context.Context, scene conversation.Scene) (string, error) {
			// SOUL.md is the owner's own, so a finding in it only warns.
			for _, finding := range scan.Text(b.Config.Soul) {
				b.Log.Warn("SOUL.md is used as it is, but looks suspicious", "finding", finding.String())
			}
			return overlays[scene.Choices[prompt.PersonalityChoice]], nil
		})
	b.wrappers = append(b.wrappers, func(t tool.Tool) tool.Tool { return b.discovering(project, t) })

	summariser := &compact.Summariser{
		Models: b.Models, Conversations: b.Conversations, Ratio: b.Config.Compression.TargetRatio, Carry: todo.Lists{Conversations: b.Conversations}.Open,
	}
	if b.Config.Compression.Enabled {
		summariser.Threshold = b.Config.Compression.Threshold
	}
	b.Engine.Compactor = summariser
}

// projectContext reads only folders that a person granted. The model can write its own
// workspace, so a file there would let a page that it once read instruct it for ever.
func (b *builder) projectContext(project prompt.Project, scene conversation.Scene) string {
	if dirs := b.place(scene).Workdirs; len(dirs) > 0 {
		return project.Context(dirs[0])
	}
	return ""
}

// discovering adds a subfolder's instructions to the first result that touches it, which leaves the prompt as it is.
func (b *builder) discovering(project prompt.Project, t tool.Tool) tool.Tool {
	if t.Paths == nil || len(b.options.Workdirs) == 0 {
		return t
	}
	run := t.Run
	t.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
		result, err := run(ctx, call)
		dirs := b.place(call.Scene).Workdirs
		if err != nil || len(dirs) == 0 {
			return result, err
		}
		seen := func(heading string) bool {
			return strings.Contains(result.Text, heading) ||
				slices.ContainsFunc(call.History, func(e conversation.Entry) bool { return strings.Contains(e.Message.Text, heading) })
		}
		for _, path := range t.Paths(call.Arguments) {
			if found := project.Below(dirs[0], b.workspace(call.Scene).Traits().Abs(path), seen); found != "" {
				result.Text += "\n\n" + found
			}
		}
		return result, nil
	}
	return t
}
