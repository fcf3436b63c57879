package turn

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/state/conversation"
)

// People write one request as several short messages. Those that wait together start one turn. One that comes
// before the turn has shown anything or started a tool joins it: the model is asked again, with all of them.

const (
	// maxBurst bounds the messages of one turn, and so how often it starts again.
	maxBurst = 12
	// A longer message than maxFollower gets a turn of its own, so that it cannot make the others too long for the model.
	maxFollower = 20_000
)

// sameBreath reports whether two messages may make one request.
func sameBreath(first, next conversation.Input) bool {
	kind := first.Profile.Kind
	return (kind == conversation.Direct || kind == conversation.Group) &&
		first.Kind == conversation.Chat && next.Kind == conversation.Chat && !first.Alone && !next.Alone &&
		next.Sender.Person == first.Sender.Person && next.From.SameChat(first.From) && next.From.Thread == first.From.Thread
}

// followers lists the waiting messages that go with first, besides those taken. A command such as /new parts them.
func (r *run) followers(first conversation.Input, taken []string) (found []conversation.Input) {
	for _, input := range r.Inbox {
		if input.ID == first.ID || slices.Contains(taken, input.ID) || input.Received.Before(first.Received) {
			continue
		}
		if input.Kind == conversation.Command || len(input.Text) > maxFollower {
			break
		}
		if sameBreath(first, input) {
			found = append(found, input)
		}
	}
	return found
}

// joiners lists the messages that can still join the running turn.
func (r *run) joiners() []conversation.Input {
	turn := r.Turn
	if turn.ModelCalls > 0 || turn.Delays > 0 || turn.Wait != nil {
		return nil
	}
	found := r.followers(turn.Input, turn.Claimed)
	if r.progress != nil {
		shown := r.progress.Shown()
		found = slices.DeleteFunc(found, func(input conversation.Input) bool { return !shown.IsZero() && input.Received.After(shown) })
	}
	return found[:min(len(found), max(maxBurst-1-turn.Joined, 0))]
}

func (r *run) joins(input conversation.Input) bool {
	return slices.ContainsFunc(r.joiners(), func(joiner conversation.Input) bool { return joiner.ID == input.ID })
}

// join claims the joiners, so that the next step opens the turn again. Committing that makes the attempts count.
func (r *run) join(ctx context.Context) error {
	joiners := r.joiners()
	r.claim(joiners)
	r.Turn.Joined += len(joiners)
	r.show(ctx).Text("")
	return r.commit(ctx)
}

func (r *run) claim(parts []conversation.Input) {
	for _, part := range parts {
		r.Turn.Claimed = append(r.Turn.Claimed, part.ID)
		r.Turn.Spoken = r.Turn.Spoken || slices.ContainsFunc(part.Attachments, func(a messaging.Attachment) bool { return a.Voice })
		r.Hold(part)
		if part.From.Awaited && part.ID != r.Turn.Input.ID {
			r.acknowledge(part, "Added to your last message.")
		}
	}
}

// rejoin takes the turn's message out of the context, and returns it with what has been added.
func (r *run) rejoin(current *conversation.Context, added conversation.Entry) conversation.Entry {
	last, ok := lastOpening(current)
	if !ok || last.Turn != r.Turn.Input.ID {
		return added
	}
	r.Append(conversation.Entry{Rewind: &last.Seq})
	preface := strings.Split(last.Preface, "\n")
	for line := range strings.SplitSeq(added.Preface, "\n") {
		if !strings.HasPrefix(line, "[") || !slices.Contains(preface, line) {
			preface = append(preface, line)
		}
	}
	if last.Taint != "" || added.Taint != "" {
		added.Own = strings.TrimSpace(last.OwnWords() + "\n" + added.OwnWords())
	}
	added.Preface, added.Taint = strings.TrimSpace(strings.Join(preface, "\n")), cmp.Or(last.Taint, added.Taint)
	added.Message.Text = strings.TrimSpace(last.Message.Text + "\n" + added.Message.Text)
	added.Message.Images = slices.Concat(last.Message.Images, added.Message.Images)
	return added
}
