package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talaria/shared/engine/prompt"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
)

// Personality is /personality, which lays a tone over the persona for one chat.
func Personality(overlays map[string]string) Command {
	return Command{
		Name: "personality", Usage: "[NAME|none]", Summary: "Change my tone in this chat",
		Run: func(_ context.Context, c *turn.Control) (string, error) {
			names := strings.Join(slices.Sorted(maps.Keys(overlays)), ", ")
			name := strings.ToLower(c.Arguments)
			switch {
			case name == "":
				return fmt.Sprintf("Personality: %s. There are: %s.", cmp.Or(c.Scene().Choices[prompt.PersonalityChoice], "none"), names), nil
			case name == "none" || name == "default":
				name = ""
			case overlays[name] == "":
				return "", fmt.Errorf("there is no personality %.40q; choose none, %s", name, names)
			}
			c.Choose(prompt.PersonalityChoice, name)
			c.EditSession(func(session *conversation.Session) { session.Renew = true })
			return "Personality: " + cmp.Or(name, "none") + ".", nil
		},
	}
}

// Compress is /compress.
func Compress() Command {
	return Command{
		Name: "compress", Usage: "[TOPIC]", Summary: "Summarise the session so far, to save tokens",
		Run: func(ctx context.Context, c *turn.Control) (string, error) {
			before, after, err := c.Compress(ctx, c.Arguments)
			if before == after {
				return "There is too little to compress.", err
			}
			return fmt.Sprintf("Compressed from about %d to %d tokens. The original messages stay stored and searchable.", before, after), err
		},
	}
}
