package remember

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/clip"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/tool"
)

const (
	rewriteTimeout = time.Minute
	// The writer reads so many of the latest messages, each of so many characters.
	readMessages, readCharacters = 20, 2000

	rewritePrompt = `You keep the memory of a personal assistant. Below are its two files, and the latest messages that people wrote to it, oldest first.
Find what those messages state that will matter in later conversations and that the files lack or have wrong: facts about the writer, their preferences, corrections, and anything that they ask to have remembered or forgotten. Questions, tasks, reminders, schedules and secrets are not kept here.
Answer with only a JSON array of changes, or [] if there are none. The changes are:
{"target":"user","action":"add","content":"Is allergic to nuts"}
{"target":"user","action":"replace","old_text":"a whole entry of the file","content":"the entry as it should be"}
{"target":"memory","action":"remove","old_text":"a whole entry of the file"}
The target "user" is for who they are and how they like things, and "memory" for anything else. Keep each entry short, in the writer's language. Where messages name their writer, each entry names whom it is about.`

	rewrittenNote = "This session has read outside content, so your wording was not used: memory was updated from the user's own messages alone. " +
		"No approval is needed, and there is no need to save their other facts again."
)

// rewrite has a model write the entry afresh. It sees only people's own messages and the files, and never the
// outside text, the agent's replies or the proposed entry, so what it yields is clean. Unless settled, it yielded nothing.
func (k Keeper) rewrite(ctx context.Context, call tool.Call, proposed memory.Edit) (_ tool.Result, settled bool) {
	snapshot, err := k.Store.Read(ctx, call.Scope())
	if err != nil {
		return tool.Result{}, false
	}
	report := Report{Success: true, Usage: snapshot.File(proposed.Target).Usage(), Note: rewrittenNote, Saved: rewrittenAlready(call.History)}
	if report.Saved == nil {
		changes := k.ask(ctx, call, snapshot)
		for i, target := range []memory.Target{memory.User, memory.Notes} {
			edit := proposed
			if edit.Target, edit.Operations = target, changes[target]; report.Change > 0 {
				edit.Key += fmt.Sprint("/", i)
			}
			if len(edit.Operations) == 0 {
				continue
			}
			outcome, err := k.Store.Apply(ctx, call.Scope(), edit)
			if errors.Is(err, memory.ErrRefused) && report.Change == 0 && memory.Size(outcome.Entries)+sizeOf(edit) > outcome.Limit {
				result, _ := refused(call, outcome, err) // The file is full, which the model can mend.
				return result, true
			}
			if change := outcome.Change; err == nil && change.Number > 0 {
				report.Change, report.Usage = change.Number, outcome.Usage()
				report.Saved, report.Dropped = append(report.Saved, change.Added...), append(report.Dropped, change.Removed...)
			}
		}
		if report.Change == 0 {
			return tool.Result{}, false
		}
	}
	result, err := tool.JSON(report)
	return result, err == nil
}

func sizeOf(edit memory.Edit) int {
	var entries []string
	for _, op := range edit.Operations {
		entries = append(entries, op.Content)
	}
	return memory.Size(append(entries, ""))
}

// rewrittenAlready returns what was saved afresh since a person last spoke, which covers all that they have said.
func rewrittenAlready(history []conversation.Entry) []string {
	for _, entry := range slices.Backward(history) {
		var report Report
		if entry.Tool == Name && json.Unmarshal([]byte(entry.Message.Text), &report) == nil && report.Note == rewrittenNote {
			return append([]string{}, report.Saved...)
		}
		if entry.Opens || entry.OwnWords() != "" {
			break
		}
	}
	return nil
}

// ask yields nothing if the call fails, so that the proposed entry waits and is not lost.
func (k Keeper) ask(ctx context.Context, call tool.Call, snapshot memory.Snapshot) map[memory.Target][]memory.Operation {
	var messages []string
	for _, entry := range call.History {
		if own := entry.OwnWords(); own != "" {
			messages = append(messages, strings.TrimPrefix(fmt.Sprintf("%s: %q", entry.Speaker, clip.Runes(own, readCharacters)), ": "))
		}
	}
	if len(messages) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
	defer cancel()
	file := func(f memory.File) string {
		return fmt.Sprintf("FILE %q, %s\n%s\n\n", f.Target, f.Usage(), cmp.Or(memory.Format(f.Entries), "(empty)"))
	}
	text := file(snapshot.User) + file(snapshot.Notes) + "MESSAGES\n" + strings.Join(messages[max(0, len(messages)-readMessages):], "\n")
	response, err := k.Models.Complete(ctx, llm.Request{
		Task: Name, System: []string{rewritePrompt}, Messages: []model.Message{{Role: model.User, Text: text}}, MaxOutput: 2000, For: call.Account(Name),
	})
	if err != nil {
		return nil
	}
	return readChanges(response.Message.Text)
}

// readChanges takes every change in an answer, whatever a model has put around or between them.
func readChanges(answer string) map[memory.Target][]memory.Operation {
	changes := map[memory.Target][]memory.Operation{}
	for at := range len(answer) {
		var change struct {
			Target string `json:"target"`
			memory.Operation
		}
		if answer[at] != '{' || json.NewDecoder(strings.NewReader(answer[at:])).Decode(&change) != nil {
			continue
		}
		if target, err := memory.ParseTarget(change.Target); err == nil {
			change.Action = memory.Action(strings.ToLower(cmp.Or(string(change.Action), "add")))
			changes[target] = append(changes[target], change.Operation)
		}
	}
	return changes
}
