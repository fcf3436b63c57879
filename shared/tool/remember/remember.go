// Package remember is the memory tool.
package remember

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/tool"
)

// patience is how many refusals the model gets before the user is told.
const patience = 3

type operation struct {
	Action  string `json:"action,omitempty" enum:"add,replace,remove"`
	Content string `json:"content,omitempty"`
	NewText string `json:"new_text,omitempty" alias:"content"`
	OldText string `json:"old_text,omitempty"`
}

type arguments struct {
	Target     string      `json:"target" enum:"memory,user" jsonschema:"user: who they are and how they like things. memory: anything else"`
	Action     string      `json:"action,omitempty" enum:"add,replace,remove"`
	Content    string      `json:"content,omitempty" jsonschema:"the whole entry"`
	NewText    string      `json:"new_text,omitempty" alias:"content"`
	OldText    string      `json:"old_text,omitempty" jsonschema:"a part that only the entry to replace or remove has"`
	Operations []operation `json:"operations,omitempty" jsonschema:"several changes as one step"`
}

// Report is the tool's result.
type Report struct {
	Success bool   `json:"success"`
	Error   string `json:"error,omitempty"`
	Usage   string `json:"usage"`
	// Change is the edit's number in the history, and Dropped the entries that it took out.
	Change  int64    `json:"change,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	// Pending is the id of an edit that waits for approval.
	Pending string   `json:"pending,omitempty"`
	Note    string   `json:"note,omitempty"`
	Entries []string `json:"current_entries,omitempty"`
}

// Tool returns the memory tool. With approveAll, every edit waits for a person.
func Tool(store *memory.Store, approveAll bool) tool.Tool {
	return tool.New(tool.Tool{
		Name: "memory", Toolset: "memory", Repeatable: true,
		Description: "Keep a short fact for later sessions: preferences, corrections, lasting facts. Not task progress, " +
			"not secrets, and not procedures. Space is small, so replace stale entries.",
	}, func(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
		edit, err := in.edit(call)
		if err != nil {
			return tool.Result{}, err
		}
		origin := cmp.Or(call.Session.Taint, call.Taint)
		if approveAll || origin != "" && !memory.Quotes(edit, conversation.OwnWords(call.History)) {
			return propose(ctx, store, call, edit, origin)
		}
		outcome, err := store.Apply(ctx, call.Scope(), edit)
		if err != nil {
			return refused(call, outcome, err)
		}
		return tool.JSON(Report{Success: true, Usage: outcome.Usage(), Change: outcome.Change.Number, Dropped: outcome.Change.Removed})
	})
}

func (in arguments) edit(call tool.Call) (memory.Edit, error) {
	target, err := memory.ParseTarget(in.Target)
	if err != nil {
		return memory.Edit{}, err
	}
	edit := memory.Edit{Target: target, Author: "agent", Key: call.Key}
	if fork := call.Input.Profile.Fork; fork != nil {
		edit.Author, edit.AsOf = string(call.Input.Profile.Kind), fork.Updated
	}
	if len(in.Operations) == 0 {
		in.Operations = []operation{{in.Action, in.Content, in.NewText, in.OldText}}
	}
	for _, op := range in.Operations {
		edit.Operations = append(edit.Operations, memory.Operation{
			Action: memory.Action(strings.ToLower(cmp.Or(op.Action, "add"))), Content: cmp.Or(op.Content, op.NewText), OldText: op.OldText,
		})
	}
	return edit, nil
}

func propose(ctx context.Context, store *memory.Store, call tool.Call, edit memory.Edit, origin string) (tool.Result, error) {
	proposal, outcome, err := store.Propose(ctx, call.Scope(), edit, origin)
	if err != nil {
		return refused(call, outcome, err)
	}
	result, err := tool.JSON(Report{Success: true, Usage: outcome.Usage(), Pending: proposal.ID, Note: "Not saved yet: it waits for the user's approval."})
	result.Footnote = fmt.Sprintf("A memory change waits for you (%s). Keep it with `/memory approve %s`, or see `/memory pending`.",
		conversation.Title(proposal.Summary()), proposal.ID)
	return result, err
}

func refused(call tool.Call, outcome memory.Outcome, cause error) (tool.Result, error) {
	if !errors.Is(cause, memory.ErrRefused) {
		return tool.Result{}, cause
	}
	report := Report{Error: cause.Error(), Usage: outcome.Usage(), Entries: outcome.Entries}
	failures := call.Failures + 1
	if failures >= patience {
		report.Note = "Stop trying. Answer the user, and say that this was not saved."
	}
	result, err := tool.JSON(report)
	result.Failed, result.Conclude = true, failures > patience
	if failures >= patience {
		result.Footnote = "Memory " + cause.Error() + "."
	}
	return result, err
}
