package client

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

const (
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 400 * time.Millisecond
	// An input with no reply, such as one that joined another turn, is over once it has been absent this often.
	// One look is not enough, since a read is no snapshot.
	absences = 3
)

// Event is one thing that a run did, or nothing new. At most one of Text, Call, Result and Question is set.
type Event struct {
	// Text follows on from the text of earlier events.
	Text string
	Call *model.Call
	// Result answers a call of Tool.
	Result   *model.Message
	Tool     string
	Question *Question
}

// Follow polls a run until it is over, ctx ends or tell fails, and returns the last state that it read.
// Unless nil, tell gets all that the run has done so far, and an empty event after each poll.
func (c Client) Follow(ctx context.Context, run Run, tell func(Event) error) (State, error) {
	f := follower{Client: c, run: run, session: run.Session, next: run.From}
	last := State{Status: Queued}
	for pause, absent := firstPoll, 0; ; pause = min(pause*5/4, slowestPoll) {
		state, err := c.State(ctx, run)
		if err != nil {
			return last, err
		}
		if absent++; !state.absent {
			absent = 0
		} else if absent == absences {
			state.Status = Completed
		}
		last = state
		if tell != nil {
			err = f.report(ctx, state, tell)
		}
		if err != nil || state.Status.Final() {
			return state, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

// follower turns a journal, and previews that overwrite each other, into events that only add.
type follower struct {
	Client
	run     Run
	session string
	next    int64
	asked   string

	events []Event
	// said holds the model's finished messages, and current what was told of the next.
	said    []string
	current string
}

func (f *follower) report(ctx context.Context, state State, tell func(Event) error) error {
	f.events = nil
	if state.Session.ID != f.session {
		f.session, f.next = state.Session.ID, 0
	}
	entries, err := f.Conversations.Entries(ctx, state.Session, f.next)
	if err != nil {
		return err
	}
	f.next += int64(len(entries))
	for _, entry := range entries {
		f.read(entry)
	}
	switch {
	case state.Status == Completed:
		f.say(state.Output)
	case state.Question != nil && state.Question.ID != f.asked:
		f.asked, f.events = state.Question.ID, append(f.events, Event{Question: state.Question})
	case state.Status == Running:
		// The last word may be half of something that will be redacted.
		draft := strings.TrimSpace(state.Draft.Text[:max(0, strings.LastIndexFunc(state.Draft.Text, isBreak))])
		if !slices.ContainsFunc(f.said, func(said string) bool { return strings.HasPrefix(said, draft) }) && !strings.HasPrefix(f.current, draft) {
			f.say(draft)
		}
	}
	for _, event := range append(f.events, Event{}) {
		if err := tell(event); err != nil {
			return err
		}
	}
	return nil
}

// isBreak counts the marks of scripts that have no spaces.
func isBreak(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.IsPunct(r) }

func (f *follower) read(entry conversation.Entry) {
	switch message := entry.Message; {
	case message == nil || entry.Turn != f.run.Input:
	case message.Role == model.Tool:
		f.events = append(f.events, Event{Result: message, Tool: entry.Tool})
	case len(message.Calls) > 0:
		if text := strings.TrimSpace(message.Text); text != "" {
			f.say(text)
			f.said, f.current = append(f.said, text), ""
		}
		for _, call := range message.Calls {
			f.events = append(f.events, Event{Call: &call})
		}
	}
}

// say tells what is new in text. What was told cannot be taken back, so text that differs starts a paragraph.
func (f *follower) say(text string) {
	added, continues := strings.CutPrefix(text, f.current)
	if added == "" {
		return
	}
	if !continues || f.current == "" && len(f.said) > 0 {
		added = "\n\n" + added
	}
	f.current, f.events = text, append(f.events, Event{Text: added})
}
