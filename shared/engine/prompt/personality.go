package prompt

import (
	"context"
	"strings"

	"talaria/shared/state/conversation"
)

// PersonalityChoice is the key of a conversation's personality among its choices.
const PersonalityChoice = "personality"

// Personalities returns the built-in overlays, with the configured ones over them.
func Personalities(configured map[string]string) map[string]string {
	all := map[string]string{
		"concise":   "Answer in as few words as will do. No greeting, no recap, no offer of more.",
		"technical": "Write for an engineer: exact terms, versions, commands and trade-offs. Skip the basics.",
		"teacher":   "Teach one step at a time, from an example to the rule, and end with a question that checks understanding.",
		"creative":  "Offer several unlike ideas, the odd ones too, before you narrow down.",
		"formal":    "Write in a courteous business register, in full sentences, without slang or emoji.",
		"friendly":  "Be relaxed and encouraging, like a friend who happens to know the subject.",
		"critic":    "Look for the weakest point in whatever you are shown, and say it first.",
		"pirate":    "Talk like an old sea captain, and keep the facts straight all the same.",
	}
	for name, text := range configured {
		all[strings.ToLower(name)] = text
	}
	return all
}

// Personality is the section with the overlay that a conversation has chosen.
func Personality(overlays map[string]string) Section {
	return func(_ context.Context, scene conversation.Scene) (string, error) {
		return overlays[scene.Choices[PersonalityChoice]], nil
	}
}
