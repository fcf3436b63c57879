package remember

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/tool"
)

// attribute makes a group's entries say whom they are about, since everyone there shares the files.
// One that names nobody who has spoken gets the speaker's name. A review cannot tell who that was.
func attribute(call tool.Call, edit *memory.Edit) error {
	if !strings.HasPrefix(call.Scope(), conversation.GroupScope("")) {
		return nil
	}
	names := []string{call.Input.Sender.Called()}
	for _, entry := range call.History {
		if entry.Speaker != "" {
			names = append(names, entry.Speaker)
		}
	}
	for i, op := range edit.Operations {
		switch {
		case op.Content == "" || slices.ContainsFunc(names, func(name string) bool { return mentions(op.Content, name) }):
		case call.Input.Profile.Kind != conversation.Review:
			edit.Operations[i].Content = names[0] + ": " + op.Content
		case edit.Target == memory.User:
			return fmt.Errorf("not saved: this is a group's memory, so start the entry with the name of whom it is about or who said it, such as %q", names[0])
		}
	}
	return nil
}

// mentions looks for the first word of a name.
func mentions(text, name string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	first := words(name)
	return len(first) > 0 && slices.Contains(words(text), first[0])
}
