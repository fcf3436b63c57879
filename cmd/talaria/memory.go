package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/channel/console"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
)

type memoryAction func(ctx context.Context, store *memory.Store, scope string, args []string) error

func memoryCommand(env *environment) *cobra.Command {
	group := &cobra.Command{Use: "memory", Short: "Show and change what the agent remembers"}
	scope := scopeFlag(group)
	add := func(use, short string, accepts cobra.PositionalArgs, action memoryAction) {
		group.AddCommand(&cobra.Command{Use: use, Short: short, Args: accepts, RunE: func(cmd *cobra.Command, args []string) error {
			parts, err := env.agentParts(cmd.Context())
			if err != nil {
				return err
			}
			return action(cmd.Context(), parts.Memory, *scope, args)
		}})
	}
	add("show [memory|user]", "Print MEMORY.md and USER.md", cobra.MaximumNArgs(1), env.showMemory)
	add("edit [memory|user]", "Change a file in $EDITOR", cobra.MaximumNArgs(1), env.editMemory)
	add("history", "List the changes, newest first", cobra.NoArgs, env.memoryHistory)
	add("undo [NUMBER]", "Take back a change, the latest by default", cobra.MaximumNArgs(1), env.undoMemory)
	for verb, approve := range map[string]bool{"approve": true, "reject": false} {
		add(verb+" ID", strings.ToUpper(verb[:1])+verb[1:]+" a change that is waiting", cobra.ExactArgs(1),
			func(ctx context.Context, store *memory.Store, scope string, args []string) error {
				_, err := store.Decide(ctx, scope, args[0], approve, "")
				return err
			})
	}
	return group
}

func memoryTarget(args []string) (memory.Target, error) {
	target, err := memory.ParseTarget(cmp.Or(strings.Join(args, ""), string(memory.Notes)))
	if err != nil {
		return "", admin.Invalid(err)
	}
	return target, nil
}

func (e *environment) showMemory(ctx context.Context, store *memory.Store, scope string, args []string) error {
	target, err := memoryTarget(args)
	if err != nil {
		return err
	}
	snapshot, err := store.Read(ctx, scope)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		return e.show(snapshot.File(target), console.Printable(memory.Format(snapshot.File(target).Entries)))
	}
	var blocks []string
	for _, file := range []memory.File{snapshot.Notes, snapshot.User} {
		blocks = append(blocks, strings.TrimSpace(fmt.Sprintf("%s, %s\n%s", file.Target.FileName(), file.Usage(), memory.Format(file.Entries))))
	}
	for _, proposal := range snapshot.Pending {
		blocks = append(blocks, fmt.Sprintf("Waiting for `talaria memory approve %s`: %s", proposal.ID, proposal.Summary()))
	}
	return e.show(snapshot, console.Printable(strings.Join(blocks, "\n\n")))
}

func (e *environment) editMemory(ctx context.Context, store *memory.Store, scope string, args []string) error {
	target, err := memoryTarget(args)
	if err != nil {
		return err
	}
	snapshot, err := store.Read(ctx, scope)
	if err != nil {
		return err
	}
	before := snapshot.File(target).Entries
	return e.edit(ctx, target.FileName(), memory.Format(before), func(text string) error {
		outcome, err := store.Rewrite(ctx, scope, target, conversation.OwnerPerson, before, memory.Parse(text))
		if err != nil {
			return err
		}
		return e.show(outcome.File, fmt.Sprintf("%s is at %s.", target.FileName(), outcome.Usage()))
	})
}

func (e *environment) memoryHistory(ctx context.Context, store *memory.Store, scope string, _ []string) error {
	changes, err := store.History(ctx, scope, 0)
	if err != nil {
		return err
	}
	return printList(e, changes, []string{"NUMBER", "TIME", "BY", "CHANGE"}, func(c memory.Change) []string {
		return []string{fmt.Sprint(c.Number), shortTime(c.Time), c.Author, c.Summary()}
	})
}

func (e *environment) undoMemory(ctx context.Context, store *memory.Store, scope string, args []string) error {
	number, err := strconv.ParseInt(cmp.Or(strings.Join(args, ""), "0"), 10, 64)
	if err != nil {
		return usagef("give a number from `talaria memory history`")
	}
	outcome, err := store.Undo(ctx, scope, number, conversation.OwnerPerson, "")
	if err != nil {
		return err
	}
	return e.show(outcome.Change, outcome.Change.Summary())
}
