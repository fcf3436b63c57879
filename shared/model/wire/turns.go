package wire

import (
	"fmt"
	"strings"

	"talaria/shared/model"
)

// Turn is a run of blocks from one side, for the dialects in which tool results are the user's.
type Turn[Block any] struct {
	Role   model.Role `json:"role"`
	Blocks []Block    `json:"content"`
}

// Turns converts each message, joins neighbours of one side, and has mark add the cache marks.
func Turns[Block any](r model.Request, convert func(model.Message) []Block, mark func([]Block) []Block) []Turn[Block] {
	var turns []Turn[Block]
	for _, m := range r.Messages {
		role := m.Role
		if role == model.Tool {
			role = model.User
		}
		if len(turns) == 0 || turns[len(turns)-1].Role != role {
			turns = append(turns, Turn[Block]{Role: role})
		}
		last := &turns[len(turns)-1]
		last.Blocks = append(last.Blocks, convert(m)...)
	}
	for i, turn := range turns {
		if r.MarksMessage(i, len(turns)) {
			turns[i].Blocks = mark(turn.Blocks)
		}
	}
	return turns
}

// ClaudeThinking maps a reasoning effort to Claude's type of thinking and its level. Either is empty if it is
// to be left unsaid. Newer models think unless they are told not to, so "none" is the least that each allows.
func ClaudeThinking(name, effort string) (thinking, level string) {
	is := func(family string) bool { return strings.Contains(name, "claude-"+family) }
	switch {
	case effort == "", effort == "none" && !is(""):
		return "", ""
	case effort == "minimal", effort == "none" && (is("fable") || is("mythos") || is("opus-5-5")):
		return "adaptive", "low"
	case effort == "none" && is("sonnet-5-5"):
		return "between_tools", ""
	case effort == "none":
		return "disabled", ""
	default:
		return "adaptive", effort
	}
}

// Prose tells of a message's calls, or of its being a result, in words, for a request that offers no tools.
func Prose(m model.Message) string {
	lines := []string{m.Text}
	if m.Role == model.Tool {
		lines = []string{"[Tool result]", m.Text}
	}
	for _, call := range m.Calls {
		lines = append(lines, fmt.Sprintf("[Called %s with %s]", call.Name, call.Arguments))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
