package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/engine/turn"
	"talaria/shared/sandbox/tree"
	"talaria/shared/state/conversation"
)

// Rollback returns the command that undoes a turn's changes to files.
func Rollback(historyOf func(conversation.Scene) tree.History, zone *time.Location) Command {
	return Command{
		Name: "rollback", Usage: "[list|NUMBER]", Summary: "Restore the files that a turn changed",
		Run: func(ctx context.Context, c *turn.Control) (string, error) {
			history := historyOf(c.Scene())
			checkpoints, err := history.Checkpoints(ctx)
			if err != nil {
				return "", err
			}
			// One that this very command undid stays, so that running it again after a crash undoes no other.
			checkpoints = slices.DeleteFunc(checkpoints, func(k tree.Checkpoint) bool { return k.UndoneBy != "" && k.UndoneBy != c.Input.ID })
			at := slices.IndexFunc(checkpoints, func(k tree.Checkpoint) bool { return k.Conversation == c.Scene().Conversation })
			switch number, err := strconv.Atoi(c.Arguments); {
			case len(checkpoints) == 0:
				return "No changes to files are recorded, so there is nothing to roll back.", nil
			case strings.EqualFold(c.Arguments, "list"), c.Arguments == "" && at < 0:
				return listCheckpoints(checkpoints, zone), nil
			case err == nil && number >= 1 && number <= len(checkpoints):
				at = number - 1
			case c.Arguments != "":
				return "", errors.New("give a number from /rollback list, or nothing for this chat's last change")
			}
			undone, err := history.Undo(ctx, checkpoints[at], c.Input.ID)
			if err != nil {
				return "", err
			}
			report := describeUndone(undone)
			// The model would otherwise go on believing in its changes.
			return report, c.Post(ctx, conversation.Letter{Conversation: c.Scene().Conversation, Input: conversation.Input{
				ID: c.Input.ID + ":rollback", Kind: conversation.Note, Text: "The user rolled back a turn's changes to files.\n" + report, Profile: c.Input.Profile,
			}})
		},
	}
}

func listCheckpoints(checkpoints []tree.Checkpoint, zone *time.Location) string {
	var text strings.Builder
	for i, k := range checkpoints {
		fmt.Fprintf(&text, "%d. %s: %s\n", i+1, k.Time.In(zone).Format("2 Jan 15:04"), someFiles(slices.Sorted(maps.Keys(k.Edits))))
	}
	return text.String() + "\n/rollback NUMBER undoes one of these."
}

func describeUndone(undone tree.Undone) string {
	var lines []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			lines = append(lines, label+": "+someFiles(names))
		}
	}
	add("Restored", undone.Restored)
	add("Removed", undone.Removed)
	add("Left alone, because they have changed since", undone.ChangedSince)
	add("Not restored, because they were too large to keep, or held credentials", undone.NotKept)
	return strings.Join(lines, "\n")
}

func someFiles(names []string) string {
	const most = 8
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Code(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
