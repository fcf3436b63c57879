package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/engine/turn"
	"talaria/shared/state/approval"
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
					text, buttons := AnnounceMemory(snapshot.Pending)
					c.Buttons = buttons
					return cmp.Or(text, "No memory change is waiting."), err
				}
				return showMemory(snapshot), err
			case "history":
				return memoryHistory(ctx, store, scope)
			case "undo":
				return undoMemory(ctx, store, c, rest)
			case "approve", "reject":
				outcome, err := store.Decide(ctx, scope, rest, action == "approve", c.Input.ID)
				if action == "reject" {
					return "Discarded.", err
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

// AnnounceMemory shows changes that wait, each in full and with its buttons.
func AnnounceMemory(waiting []memory.Proposal) (text string, buttons []messaging.Button) {
	const atOnce = 6
	var blocks []string
	for i, proposal := range waiting[:min(len(waiting), atOnce)] {
		heading, number := "Shall I change "+proposal.Target.FileName()+" like this?", ""
		if len(waiting) > 1 {
			heading, number = fmt.Sprintf("(%d) %s", i+1, heading), fmt.Sprint(" ", i+1)
		}
		if proposal.Suspicion() != "" {
			heading += " I ask because it reads like an instruction or command that someone planted."
		} else if proposal.Origin != "" {
			heading += " I ask because I had read " + Code(proposal.Origin) + ", and you did not say it yourself."
		}
		var lines []string
		for _, op := range proposal.Operations {
			if op.Action != memory.Add {
				lines = append(lines, "Remove: "+op.OldText)
			}
			if op.Action != memory.Remove {
				lines = append(lines, "Add: "+op.Content)
			}
		}
		blocks = append(blocks, heading+"\n"+approval.Show(strings.Join(lines, "\n")))
		buttons = append(buttons,
			messaging.Button{Label: "Keep" + number, Command: "/memory approve " + proposal.ID},
			messaging.Button{Label: "Discard" + number, Command: "/memory reject " + proposal.ID})
	}
	if len(waiting) > atOnce {
		blocks = append(blocks, fmt.Sprintf("%d more are waiting; `/memory pending` shows them once these are settled.", len(waiting)-atOnce))
	}
	return strings.Join(blocks, "\n\n"), buttons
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
