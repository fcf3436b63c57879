package learn

import (
	"context"
	"fmt"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/skills"
)

// News tells a session of the skills and MCP servers that came after its system prompt, which stays as it is.
type News struct {
	Library skills.Library
	Tools   *tool.Registry
}

// Preface is a turn.Preface. If the skills cannot be read, the next message makes up for it.
func (n News) Preface(ctx context.Context, scene conversation.Scene) (addition turn.Addition, _ error) {
	if session := scene.Session; session.Length == 0 || session.Renew || !scene.Input.Profile.Kind.Live() {
		return addition, nil
	}
	index, _ := n.Library.Index(ctx, scene)
	for line := range strings.SplitSeq(index, "\n") {
		if name, summary, ok := strings.Cut(strings.TrimPrefix(line, "- "), ": "); ok && strings.HasPrefix(line, "- ") {
			addition.News = append(addition.News, turn.News{Mark: "\n- " + name + ": ", Line: fmt.Sprintf("[New skill, for skill_view: %s. %s]", name, summary)})
		}
	}
	for _, t := range n.Tools.OnDemand(scene) {
		if t.Members != nil {
			addition.News = append(addition.News, turn.News{Mark: t.Name + "*", Line: fmt.Sprintf("[New MCP server, whose tools tool_search finds: %s*]", t.Name)})
		}
	}
	return addition, nil
}
