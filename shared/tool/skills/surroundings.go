package skills

import (
	"bytes"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
)

// abilities says what a scene can do.
func (l Library) abilities(scene conversation.Scene) skill.Abilities {
	abilities := skill.Abilities{System: "linux"}
	if runtime.GOOS == "darwin" && l.Open(scene).Traits().Name == "local" {
		abilities.System = "macos"
	}
	for _, t := range l.Registry.All() {
		if l.Registry.Offers(scene, t) {
			abilities.Tools, abilities.Toolsets = append(abilities.Tools, t.Name), append(abilities.Toolsets, t.Toolset)
		}
	}
	return abilities
}

// stage copies a skill's files to where the scene's commands can run them, and returns that folder, if there
// is one. It writes the verified files each time, so that a command's changes to them do not last.
func (l Library) stage(ctx context.Context, scene conversation.Scene, loaded skill.Loaded) (string, error) {
	if tools := l.abilities(scene).Tools; !slices.Contains(tools, "terminal") && !slices.Contains(tools, "execute_code") {
		return "", nil
	}
	workspace := l.Open(scene)
	dir := path.Join(sandbox.SkillsDir, loaded.Skill.Name)
	var files []sandbox.File
	for name, data := range loaded.Files {
		runs := strings.HasPrefix(name, "scripts/") || bytes.HasPrefix(data, []byte("#!"))
		files = append(files, sandbox.File{Path: path.Join(dir, name), Data: data, Executable: runs})
	}
	return workspace.Traits().Abs(dir), workspace.Write(ctx, files...)
}
