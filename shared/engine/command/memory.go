package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/engine/turn"
	"talaria/shared/state/memory"
)

// Memory is /memory. It works on the scope of the chat in which it is sent.
func Memory(store *memory.Store) Command {
	return Command{
		Name: "memory", Usage: "[history|undo [N]|pending|approve ID|reject ID]", Summary: "Show what I remember", Immediate: true,
		Run: func(ctx context.Context, c *turn.Control) (string, error) {
			scope := c.Scene().Scope()
			switch action, rest := Word(c.Arguments); action {
			case "", "show", "pending":
				snapshot, err := store.Read(ctx, scope)
				if action == "pending" {
					return pendingMemory(c, snapshot), err
				}
				return showMemory(snapshot), err
			case "history":
				return memoryHistory(ctx, store, scope)
			case "undo":
				return undoMemory(ctx, store, c, rest)
			case "approve", "reject":
				outcome, err := store.Decide(ctx, scope, rest, action == "approve", c.Input.ID)
				if action == "reject" {
					return "Dropped.", err
				}
				return fmt.Sprintf("Saved. %s is at %s.", outcome.Target.FileName(), outcome.Usage()), err
			default:
				return "", errors.New("use /memory alone, or with history, undo, pending, approve or reject")
			}
		},
	}
}

func showMemory(snapshot memory.Snapshot) string {
	var blocks []string
	for _, file := range []memory.File{snapshot.User, snapshot.Notes} {
		blocks = append(blocks, fmt.Sprintf("**%s**, %s", file.Target.FileName(), file.Usage()))
		if len(file.Entries) > 0 {
			blocks = append(blocks, Block("", memory.Format(file.Entries)))
		}
	}
	if waiting := len(snapshot.Pending); waiting > 0 {
		blocks = append(blocks, fmt.Sprintf("Changes waiting for you: %d. See /memory pending.", waiting))
	}
	return strings.Join(blocks, "\n\n")
}

func pendingMemory(c *turn.Control, snapshot memory.Snapshot) string {
	if len(snapshot.Pending) == 0 {
		return "No memory change is waiting."
	}
	var lines []string
	for i, proposal := range snapshot.Pending {
		line := fmt.Sprintf("%d. %s", i+1, Code(proposal.Summary()))
		if proposal.Origin != "" {
			line += ", after reading " + Code(proposal.Origin)
		}
		lines = append(lines, line)
		c.Buttons = append(c.Buttons,
			messaging.Button{Label: fmt.Sprintf("Keep %d", i+1), Command: "/memory approve " + proposal.ID},
			messaging.Button{Label: fmt.Sprintf("Drop %d", i+1), Command: "/memory reject " + proposal.ID})
	}
	return strings.Join(lines, "\n")
}

func memoryHistory(ctx context.Context, store *memory.Store, scope string) (string, error) {
	changes, err := store.History(ctx, scope, 15)
	if len(changes) == 0 {
		return "Memory has no history yet.", err
	}
	lines := make([]string, len(changes))
	for i, change := range changes {
		lines[i] = fmt.Sprintf("- #%d, %s, by %s: %s", change.Number, change.Time.Format("2 Jan"), change.Author, Code(change.Summary()))
	}
	return strings.Join(lines, "\n") + "\n\n`/memory undo N` takes one back.", nil
}

func undoMemory(ctx context.Context, store *memory.Store, c *turn.Control, argument string) (string, error) {
	number, err := strconv.ParseInt(strings.TrimPrefix(argument, "#"), 10, 64)
	if argument != "" && (err != nil || number <= 0) {
		return "", errors.New("give the number of a change from /memory history, or none for the latest")
	}
	outcome, err := store.Undo(ctx, c.Scene().Scope(), number, c.Input.Sender.Person, c.Input.ID)
	if outcome.Change.Number == 0 {
		return "Undone.", err
	}
	return "Undone. " + Code(outcome.Change.Summary()), err
}
