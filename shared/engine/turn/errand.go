package turn

import (
	"context"
	"errors"
	"slices"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// errandLease outlasts a send.
const errandLease = 35 * time.Second

// Attend does what a conversation needs that takes no model and no tool: commands, notices, plain reminders and
// unsent replies. It is for one whose doorbell waits for a worker. That doorbell stays, and sees to all the rest.
func (e *Engine) Attend(ctx context.Context, id string) error {
	c, err := e.Conversations.Load(ctx, id)
	if err != nil || inOtherHands(c) {
		return err
	}
	// The doorbell may reach a worker at any moment, which must not take these replies for a dead one's.
	c.Lease = errandLease
	r, replies, unsent := &run{Engine: e, Conversation: c, began: time.Now()}, c.Replies, len(c.Outbox)
	defer r.hide()
	err = e.Courier.Flush(ctx, c)
	for err == nil && ctx.Err() == nil {
		err = r.attend(ctx)
	}
	if !errors.Is(err, errSliceOver) && !errors.Is(err, conversation.ErrStale) && !errors.Is(err, store.ErrConflict) {
		return errors.Join(err, ctx.Err())
	}
	if r.answer != nil || c.Replies == replies && len(c.Outbox) == unsent {
		return nil
	}
	return e.Conversations.Ring(ctx, id) // For whatever such a worker left waiting behind them.
}

// inOtherHands reports whether a worker is running the turn, and so reads the inbox itself, or is sending a reply.
func inOtherHands(c *conversation.Conversation) bool {
	return c.Turn != nil && c.Turn.Wait == nil && !c.Turn.Yielded ||
		slices.ContainsFunc(c.Outbox, func(reply conversation.Reply) bool { return !reply.Released })
}

func (r *run) attend(ctx context.Context) error {
	switch {
	case r.answer != nil: // It can be stored only with its tool's intent.
		return errSliceOver
	case r.crowded():
		return r.commit(ctx)
	case r.halt != nil:
		return r.stop(ctx)
	case r.Turn == nil && slices.ContainsFunc(r.Inbox, conversation.Input.Errand):
		return r.take(ctx, r.Inbox[0]) // If that is chat, its turn begins, so that /stop and /status find it.
	case r.Turn == nil:
	case r.Turn.Input.Profile.Plain && len(r.Turn.Claimed) > 0:
		return r.open(ctx)
	default:
		r.Turn.Yielded = r.Turn.Yielded || r.Turn.Wait == nil
		if slices.ContainsFunc(r.Inbox, func(input conversation.Input) bool { return input.Errand() && !input.Held }) {
			if err := r.control(ctx); err != nil || r.halt != nil || r.answer != nil {
				return err
			}
		}
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	return errSliceOver
}
