package agent

import (
	"bytes"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"

	"talaria/shared/engine/command"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
	"talaria/shared/tool/skills"
)

func (b *builder) skills() {
	settings := b.Config.Skills
	b.Skills = &skill.Store{Agent: b.Config.Agent, Store: b.Store, Approval: settings.Approval, Disabled: settings.Disabled}
	b.Library = skills.Library{Store: b.Skills, Log: b.Log, Abilities: b.abilities, Stage: b.stageSkill}
	chat := command.Skills{Store: b.Skills, Visible: b.Library.Visible, Use: b.Library.Use}
	b.tools = append(b.tools, b.Library.Tools()...)
	b.commands = append(b.commands, chat.Command())
	b.fallbacks = append(b.fallbacks, chat.Invoke)
	b.prompts.Context = append(b.prompts.Context, b.Library.Index)
}

func (a *Agent) abilities(scene conversation.Scene) skill.Abilities {
	abilities := skill.Abilities{System: "linux"}
	if runtime.GOOS == "darwin" && a.workspace(scene).Traits().Name == "local" {
		abilities.System = "macos"
	}
	for _, t := range a.Engine.Tools.All() {
		if a.Engine.Tools.Offers(scene, t) {
			abilities.Tools, abilities.Toolsets = append(abilities.Tools, t.Name), append(abilities.Toolsets, t.Toolset)
		}
	}
	return abilities
}

// stageSkill writes the verified files each time, so that a command's changes to them do not last.
func (a *Agent) stageSkill(ctx context.Context, scene conversation.Scene, loaded skill.Loaded) (string, error) {
	if tools := a.abilities(scene).Tools; !slices.Contains(tools, "terminal") && !slices.Contains(tools, "execute_code") {
		return "", nil
	}
	workspace := a.workspace(scene)
	dir := path.Join(sandbox.SkillsDir, loaded.Skill.Name)
	var files []sandbox.File
	for name, data := range loaded.Files {
		runs := strings.HasPrefix(name, "scripts/") || bytes.HasPrefix(data, []byte("#!"))
		files = append(files, sandbox.File{Path: path.Join(dir, name), Data: data, Executable: runs})
	}
	return workspace.Traits().Abs(dir), workspace.Write(ctx, files...)
}
