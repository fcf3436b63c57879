package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
)

// Verbose is /verbose. Alone, it goes to the next level.
func Verbose() Command {
	levels := []turn.Detail{turn.NoCalls, turn.NewCalls, turn.EveryCall, turn.WholeCalls}
	shows := []string{"no tool calls", "a line when I take up another tool", "a line for every tool call", "every tool call with its arguments"}
	return Command{
		Name: "verbose", Usage: "[off|new|all|verbose]", Summary: "Choose how much of my work you see", Immediate: true,
		Run: func(_ context.Context, c *turn.Control) (string, error) {
			at := (slices.Index(levels, c.Detail()) + 1) % len(levels)
			if word := strings.ToLower(c.Arguments); word != "" {
				at = slices.Index(levels, turn.Detail(word))
			}
			if at < 0 {
				return "", errors.New("use /verbose alone, or with off, new, all or verbose")
			}
			c.Choose(turn.DetailChoice, string(levels[at]))
			return fmt.Sprintf("Progress: %s. While I work you see %s.", levels[at], shows[at]), nil
		},
	}
}

// Reasoning is /reasoning. Configured is agent.reasoning_effort.
func Reasoning(configured string) Command {
	const levels = "none, minimal, low, medium, high, xhigh, max"
	return Command{
		Name: "reasoning", Usage: "[LEVEL|default]", Summary: "Choose how hard the model thinks in this chat", Immediate: true,
		Run: func(_ context.Context, c *turn.Control) (string, error) {
			switch word := strings.ToLower(c.Arguments); {
			case word == "":
			case c.Input.Sender.Role != conversation.Owner:
				return "", errors.New("only the owner can change the reasoning effort")
			case word == "show" || word == "hide":
				return "", errors.New("a model's reasoning is never shown here; /verbose shows more of its work")
			case word == "default" || word == "reset":
				c.Choose(turn.EffortChoice, "")
			case slices.Contains(strings.Split(levels, ", "), word):
				c.Choose(turn.EffortChoice, word)
			default:
				return "", errors.New("the level must be default, or one of " + levels)
			}
			return fmt.Sprintf("Reasoning effort: %s. The levels are %s; a model that has none ignores this.",
				cmp.Or(c.Scene().Choices[turn.EffortChoice], configured, "the model's own"), levels), nil
		},
	}
}
