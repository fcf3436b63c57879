package learn

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/state/skill"
	"talaria/shared/tool"
	"talaria/shared/tool/remember"
	"talaria/shared/tool/skills"
)

// kept is what a turn's tools saved, or left waiting.
type kept struct {
	lines   []string
	buttons []messaging.Button
	// waiting names skills, and proposals changes to memory.
	waiting, proposals []string
}

func (k *kept) add(line string, buttons ...messaging.Button) {
	if !slices.Contains(k.lines, line) {
		k.lines = append(k.lines, line)
	}
	k.buttons = append(k.buttons, buttons...)
}

// keptBy goes by the tools' results, and never by what the model says that it did.
func keptBy(ending *turn.Ending) (k kept) {
	for _, entry := range ownResults(ending) {
		var memory remember.Report
		var written skills.Report
		switch {
		case entry.Message.Failed:
		case entry.Tool == "memory" && json.Unmarshal([]byte(entry.Message.Text), &memory) == nil:
			k.addMemory(memory)
		case entry.Tool == skills.ManageName && json.Unmarshal([]byte(entry.Message.Text), &written) == nil:
			k.addSkill(written)
		}
	}
	return k
}

func (k *kept) addMemory(report remember.Report) {
	if report.Pending != "" {
		k.proposals = append(k.proposals, report.Pending)
	} else if report.Change > 0 {
		k.add("Memory updated", messaging.Button{Label: fmt.Sprintf("Undo memory #%d", report.Change), Command: fmt.Sprint("/memory undo ", report.Change)})
	}
}

func (k *kept) addSkill(report skills.Report) {
	switch report.Outcome {
	case "pending":
		k.waiting = append(k.waiting, report.Name)
	case "created", "updated":
		k.add(fmt.Sprintf("Skill %s: %s", report.Outcome, report.Name),
			messaging.Button{Label: fmt.Sprintf("Undo %.24s", report.Name), Command: "/skills undo " + report.Version})
	}
}

// announcement is one notice for all that a turn left waiting.
func (r *Reviews) announcement(ctx context.Context, scope string, k kept) (text string, buttons []messaging.Button, _ error) {
	if len(k.proposals) > 0 {
		snapshot, err := r.Memory.Read(ctx, scope)
		if err != nil {
			return "", nil, err
		}
		text, buttons = command.AnnounceMemory(slices.DeleteFunc(snapshot.Pending, func(p memory.Proposal) bool { return !slices.Contains(k.proposals, p.ID) }))
	}
	if len(k.waiting) == 0 {
		return text, buttons, nil
	}
	waiting, err := r.Skills.Waiting(ctx, scope, scope == conversation.PersonScope(conversation.OwnerPerson))
	if err != nil {
		return "", nil, err
	}
	more, theirs, err := command.AnnounceSkills(ctx, r.Skills, slices.DeleteFunc(waiting, func(s skill.Skill) bool { return !slices.Contains(k.waiting, s.Name) }))
	return strings.TrimSpace(text + "\n\n" + more), append(buttons, theirs...), err
}

func notice(to, id string, address messaging.Address, text string, buttons []messaging.Button) conversation.Letter {
	return conversation.Letter{Conversation: to, Input: conversation.Input{ID: id + ":learned", Kind: conversation.Notice, Text: text, Buttons: buttons, From: address}}
}

// askApproval follows a reply with what its turn left waiting.
func (r *Reviews) askApproval(ctx context.Context, ending *turn.Ending) error {
	k := keptBy(ending)
	if !remember.Asks(ending.Input.Profile) {
		k.proposals = nil // The reply has a footnote.
	}
	text, buttons, err := r.announcement(ctx, ending.Scope(), k)
	if text != "" {
		ending.Letters = append(ending.Letters, notice(ending.Conversation, ending.Input.ID, ending.Input.From, text, buttons))
	}
	return err
}

// report tells the reviewed chat what its review kept. Keeping nothing is normal, and is not announced.
func (r *Reviews) report(ctx context.Context, ending *turn.Ending) error {
	profile, k := ending.Input.Profile, keptBy(ending)
	var address messaging.Address
	if err := json.Unmarshal([]byte(profile.Labels[addressLabel]), &address); err != nil {
		return fmt.Errorf("read where a review reports: %w", err)
	}
	text, buttons, err := r.announcement(ctx, ending.Scope(), k)
	if err != nil {
		return err
	}
	switch asked := profile.Labels[askedLabel] == "true"; {
	case len(k.lines) > 0:
		text = strings.TrimSpace("💾 " + strings.Join(k.lines, " · ") + "\n\n" + text)
	case text != "":
	case !asked:
		return nil
	case ending.Status == turn.Answered:
		text = "I found nothing new to keep."
	default:
		text = "The review did not finish. " + ending.Reply.Text
	}
	const maxButtons = 24
	buttons = append(buttons, k.buttons...)
	ending.Letters = append(ending.Letters, notice(profile.Fork.Conversation, ending.Input.ID, address, text, buttons[:min(len(buttons), maxButtons)]))
	return nil
}

// blame counts a failed turn against each skill that it loaded.
func (r *Reviews) blame(ctx context.Context, ending *turn.Ending) {
	blamed := map[string]bool{}
	for _, entry := range ending.History {
		for _, call := range entry.Message.Calls {
			viewed, err := tool.Arguments[struct{ Name string }](json.RawMessage(call.Arguments))
			if err != nil || entry.Turn != ending.Input.ID || call.Name != skills.ViewName || blamed[viewed.Name] {
				continue
			}
			blamed[viewed.Name] = true
			if k, err := r.Skills.Find(ctx, ending.Scope(), viewed.Name); err == nil {
				if err := r.Skills.Count(ctx, k, true); err != nil {
					r.Log.WarnContext(ctx, "a skill's failure was not counted", "skill", k.Name, "error", err)
				}
			}
		}
	}
}
