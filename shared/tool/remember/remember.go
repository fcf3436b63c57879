// Package remember is the memory tool.
package remember

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/model/llm"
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
	// Saved are the entries that were written afresh, in place of the call's own.
	Saved []string `json:"saved,omitempty"`
	// Pending is the id of an edit that waits for approval.
	Pending string   `json:"pending,omitempty"`
	Note    string   `json:"note,omitempty"`
	Entries []string `json:"current_entries,omitempty"`
}

// Name is the tool's.
const Name = "memory"

// Keeper holds what the tool needs.
type Keeper struct {
	Store  *memory.Store
	Models interface {
		Complete(context.Context, llm.Request) (llm.Response, error)
	}
	// ApproveAll makes every edit wait for a person.
	ApproveAll bool
}

// Tool returns the memory tool.
func (k Keeper) Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: Name, Toolset: Name, Repeatable: true, Timeout: 2 * rewriteTimeout,
		Description: "Keep a short fact for later sessions: preferences, corrections, lasting facts. Not task progress, " +
			"not secrets, and not procedures. Space is small, so replace stale entries.",
	}, k.run)
}

func (k Keeper) run(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
	edit, err := in.edit(call)
	if err != nil {
		return tool.Result{}, err
	}
	origin := cmp.Or(call.Session.Taint, call.Taint)
	doubtful := origin != "" && !memory.Quotes(edit, conversation.OwnWords(call.History))
	if doubtful && !k.ApproveAll {
		if result, settled := k.rewrite(ctx, call, edit); settled {
			return result, nil
		}
	}
	if err := attribute(call, &edit); err != nil {
		return tool.Result{}, err
	}
	if doubtful || k.ApproveAll || edit.Suspicion() != "" {
		return propose(ctx, k.Store, call, edit, origin)
	}
	outcome, err := k.Store.Apply(ctx, call.Scope(), edit)
	if err != nil {
		return refused(call, outcome, err)
	}
	return tool.JSON(Report{Success: true, Usage: outcome.Usage(), Change: outcome.Change.Number, Dropped: outcome.Change.Removed})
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
	if outcome.Change.Number > 0 { // The call is being run again, and had saved an entry the first time.
		return tool.JSON(Report{Success: true, Usage: outcome.Usage(), Change: outcome.Change.Number, Saved: outcome.Change.Added})
	}
	why := "the settings ask for approval of every memory"
	if suspicion := edit.Suspicion(); suspicion != "" {
		why = "a check for planted instructions thinks that " + suspicion
	} else if origin != "" {
		why = fmt.Sprintf("this session has read outside content (%s), and the user's own messages do not say this", origin)
	}
	result, err := tool.JSON(Report{
		Success: true, Usage: outcome.Usage(), Pending: proposal.ID, Note: "Not saved yet, because " + why + ". The user is asked to keep or discard it.",
	})
	// In a chat the turn's end asks, with buttons.
	if profile := call.Input.Profile; !Asks(profile) && profile.Kind != conversation.Review {
		result.Footnote = "A memory change waits for you. `/memory pending` shows it."
	}
	return result, err
}

// Asks reports whether a turn can be followed by a notice about the changes that wait.
func Asks(profile conversation.Profile) bool {
	return profile.Kind.Live() && profile.Kind != conversation.API && !profile.Unattended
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
