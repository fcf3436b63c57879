// Package compact shortens a context that is outgrowing its model's window.
//
// It returns a new list of entries and changes nothing: the journal keeps the
// originals, and a failure at any point leaves the old history in use.
package compact

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
)

const (
	tailTokens = 20_000
	// A pass that saves less than a tenth is useless, and two in a row end the trying.
	usefulShare   = 0.1
	uselessPasses = 2
	// stuckNote holds the number of useless passes, and the size at the last.
	stuckNote = "compression_stuck"
	// prunedKeeps is how many characters of an old tool result stay.
	prunedKeeps = 300
	skillTool   = "skill_view"
)

// Models writes the summaries.
type Models interface {
	Complete(context.Context, llm.Request) (llm.Response, error)
}

// Summariser is the built-in context engine.
type Summariser struct {
	Models        Models
	Conversations *conversation.Store
	// Threshold is the share of the window at which to act; zero means only on overflow or request.
	Threshold float64
	// Ratio is a summary's share of what it replaces.
	Ratio float64
	// Carry, if set, returns a session's state that must outlive a summary, such as open tasks.
	Carry func(ctx context.Context, session string) (string, error)
}

// NewSummariser reads an agent's settings.
func NewSummariser(settings config.Compression, models Models, conversations *conversation.Store, carry func(context.Context, string) (string, error)) *Summariser {
	s := &Summariser{Models: models, Conversations: conversations, Ratio: settings.TargetRatio, Carry: carry}
	if settings.Enabled {
		s.Threshold = settings.Threshold
	}
	return s
}

func stuck(session conversation.Session) (passes, tokens int) {
	_, _ = fmt.Sscan(session.Notes[stuckNote], &passes, &tokens) // No note leaves both zero.
	return passes, tokens
}

// Due implements turn.Compactor. After useless passes it waits until there is more to work with.
func (s *Summariser) Due(session conversation.Session, tokens, window int) bool {
	passes, at := stuck(session)
	return s.Threshold > 0 && float64(tokens) >= s.Threshold*float64(window) && (passes < uselessPasses || tokens > at+window/8)
}

// Compact implements turn.Compactor.
func (s *Summariser) Compact(ctx context.Context, job conversation.Compaction) (conversation.Compacted, error) {
	if job.Overflowed {
		// Whatever the window is said to be, it is smaller than what was just refused.
		job.Window = min(job.Window, job.Tokens)
	}
	entries, err := s.shorten(ctx, job)
	saved := size(job.Entries...) - size(entries...)
	useful := float64(saved) >= usefulShare*float64(job.Tokens)
	if err == nil && (useful || saved > 0 && (job.Overflowed || job.Asked)) {
		return conversation.Compacted{Entries: entries, Notes: conversation.Notes{stuckNote: ""}}, nil
	}
	passes, _ := stuck(job.Session)
	return conversation.Compacted{Notes: conversation.Notes{stuckNote: fmt.Sprint(passes+1, job.Tokens)}}, err
}

func size(entries ...conversation.Entry) int {
	return model.EstimateMessages(conversation.Messages(entries...)...)
}

func (s *Summariser) shorten(ctx context.Context, job conversation.Compaction) ([]conversation.Entry, error) {
	budget := min(tailTokens, job.Window/5)
	if job.Asked {
		budget = min(budget, size(job.Entries...)/5)
	}
	start := tailStart(job.Entries, budget)
	tail, err := s.fitTail(ctx, job, job.Entries[start:], budget)
	if err != nil {
		return nil, err
	}
	old := prune(job.Entries[:start])
	pruned := slices.Concat(old, tail)
	// Pruning alone will do if it leaves room for a good many more steps.
	left := job.Tokens - size(job.Entries...) + size(pruned...)
	if !job.Asked && left <= job.Window*3/10 {
		return pruned, nil
	}
	head, middle, live := divide(old, tail, job.Window)
	if !slices.ContainsFunc(middle, func(e conversation.Entry) bool { return !e.Summary }) {
		return pruned, nil
	}
	// The summary is written from the results as they were, not as pruned.
	summary, err := s.summarise(ctx, job, job.Entries[:start], size(middle...))
	if err != nil {
		return nil, err
	}
	return slices.Concat(head, []conversation.Entry{summary}, live, tail), nil
}

// tailStart finds the longest end within budget that parts no call from its results. It is never empty.
func tailStart(entries []conversation.Entry, budget int) int {
	start, tokens := len(entries), 0
	for i, entry := range slices.Backward(entries) {
		if tokens += size(entry); tokens > budget && start < len(entries) || entry.Summary {
			break
		}
		if entry.Message.Role != model.Tool {
			start = i
		}
	}
	return start
}

// fitTail cuts the newest results to previews if they alone are too much.
func (s *Summariser) fitTail(ctx context.Context, job conversation.Compaction, tail []conversation.Entry, budget int) ([]conversation.Entry, error) {
	tail = slices.Clone(tail)
	for i, entry := range tail {
		if size(tail...) <= budget {
			break
		}
		if entry.Message.Role != model.Tool || len([]rune(entry.Message.Text)) <= 2*conversation.ResultPreview {
			continue
		}
		preview, err := s.Conversations.KeepResult(ctx, job.Session.ID, entry.Message.Text)
		if err != nil {
			return nil, err
		}
		tail[i] = withText(entry, preview)
	}
	return tail, nil
}

func withText(entry conversation.Entry, text string) conversation.Entry {
	message := *entry.Message
	message.Text, entry.Message = text, &message
	return entry
}

// prune cuts old tool results down to their first lines, and drops old images.
func prune(entries []conversation.Entry) []conversation.Entry {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		text := entry.Message.Text
		switch long := len([]rune(text)) > 2*prunedKeeps; {
		case long && entry.Tool == skillTool:
			text = "[This skill's text was removed to save space. Load it again with skill_view if you still need it.]"
		case long && entry.Message.Role == model.Tool:
			text = fmt.Sprintf("%.*s\n[The rest of this old result was removed to save space.]", prunedKeeps, text)
		case len(entry.Message.Images) > 0 && (entry.Message.Role == model.Tool || slices.ContainsFunc(entries[i+1:], opens)):
			text += "\n[An image was removed to save space.]"
		default:
			continue
		}
		entries[i] = withText(entry, text)
		entries[i].Message.Images = nil
	}
	return entries
}

func opens(entry conversation.Entry) bool { return entry.Opens }

// divide sorts what precedes the tail into the first exchange, what is summarised,
// and the words of the person whose request is still being worked on.
func divide(old, tail []conversation.Entry, window int) (head, middle, live []conversation.Entry) {
	request := len(old)
	if !slices.ContainsFunc(tail, opens) {
		for i, entry := range old {
			if entry.Opens {
				request = i
			}
		}
	}
	firstAnswer := slices.IndexFunc(old, func(e conversation.Entry) bool {
		return e.Message.Role == model.Assistant && len(e.Message.Calls) == 0
	})
	for i, entry := range old {
		switch {
		case i == 0 && request == 0:
			head = append(head, entry)
		case i == 0 || i == firstAnswer && i < request && !entry.Summary:
			// A first exchange that is itself long must not fill the window for ever.
			if text := []rune(entry.Message.Text); size(entry) > window/20 && len(text) > window/20 {
				middle = append(middle, entry)
				entry = withText(entry, string(text[:window/20])+"… [cut short; see the summary]")
			}
			head = append(head, entry)
		case i >= request && entry.Person != "":
			live = append(live, entry)
		default:
			middle = append(middle, entry)
		}
	}
	return head, middle, live
}

// loadedSkills names the skills whose text is among the entries.
func loadedSkills(entries []conversation.Entry) string {
	var calls []string
	for _, entry := range entries {
		for _, call := range entry.Message.Calls {
			if call.Name == skillTool && !slices.Contains(calls, call.Arguments) {
				calls = append(calls, call.Arguments)
			}
		}
	}
	if len(calls) == 0 {
		return ""
	}
	return "Skills that were loaded, to load again with skill_view if still needed: " + strings.Join(calls, " ")
}
