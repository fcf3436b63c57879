// Package deliver sends what the outbox holds, and shows turns while they run.
//
// Each piece of a reply goes out unmarked at most once: only the worker that
// confirmed the write before it may send it so. Whoever takes a reply from a
// worker that may still hold it relies on the platform's idempotency key, or
// marks the piece as a possible repeat. A reply is always a new message, because
// an edit makes no sound. Its preview is silent, and is deleted afterwards.
package deliver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/state/conversation"
)

const (
	// A longer wait is left to a timer, so that it runs no compute.
	longestSleep = 5 * time.Second
	sendTimeout  = 30 * time.Second
	giveUpAfter  = 48 * time.Hour
	maxDeaths    = 10
	// A piece that has been dropped so often, for so long, may be at fault itself, so later replies stop waiting for it.
	stuckDrops = 6
	stuckAfter = 10 * time.Minute
)

// Outbox delivers one agent's replies.
type Outbox struct {
	Conversations *conversation.Store
	Senders       channel.Senders
	Log           *slog.Logger
	// Redact removes secrets from the errors that are stored.
	Redact func(string) string
	// Settled, if set, learns the fate of each reply that has a receipt; its Problem is
	// empty if it arrived. It can be called more than once for a reply.
	Settled func(context.Context, conversation.Reply)
	// Streaming shows the answer as it is written.
	Streaming bool
}

// Traits describes a platform. One that is not set up is quiet and can do nothing.
func (o *Outbox) Traits(platform string) channel.Traits {
	sender, err := o.Senders(platform)
	if err != nil {
		return channel.Traits{Quiet: true}
	}
	return sender.Traits()
}

// Flush sends what can be sent now, each chat's replies in order, and sets timers for the rest.
func (o *Outbox) Flush(ctx context.Context, c *conversation.Conversation) error {
	var blocked []messaging.Address
	for i := 0; i < len(c.Outbox); {
		reply, to := &c.Outbox[i], c.Outbox[i].To
		var finished bool
		var err error
		if slices.ContainsFunc(blocked, to.SameChat) {
			err = o.release(ctx, c, reply)
		} else {
			hurry(c, reply)
			finished, err = o.deliver(ctx, c, reply)
		}
		if err != nil {
			return err
		}
		if !finished {
			if !stuck(*reply) {
				blocked = append(blocked, to)
			}
			i++
		} else if passed := slices.IndexFunc(c.Outbox[:i], func(r conversation.Reply) bool { return r.To.SameChat(to) && r.Waits() }); passed >= 0 {
			// The platform is up, so the reply that was passed gets its last try.
			c.Outbox[passed].Overtaken, c.Outbox[passed].NotBefore, i = true, time.Time{}, passed
		}
	}
	return nil
}

func stuck(reply conversation.Reply) bool {
	return reply.Waits() && reply.Drops >= stuckDrops && time.Since(reply.Created) > stuckAfter
}

// hurry ends a reply's wait if someone has written since its last try, or a new reply would wait behind it.
func hurry(c *conversation.Conversation, reply *conversation.Reply) {
	asks := func(input conversation.Input) bool {
		return (input.Kind == conversation.Chat || input.Kind == conversation.Command) && input.Received.After(reply.Tried)
	}
	follows := func(later conversation.Reply) bool { return later.Mine && later.To.SameChat(reply.To) }
	if !reply.Waits() || !slices.ContainsFunc(c.Inbox, asks) && !slices.ContainsFunc(c.Outbox, follows) {
		return
	}
	if !stuck(*reply) {
		reply.Failures = 0
	}
	reply.NotBefore = time.Time{}
}

// release lets go of a reply that was never tried, so that whoever sends it need not mark it.
func (o *Outbox) release(ctx context.Context, c *conversation.Conversation, reply *conversation.Reply) error {
	if !reply.Mine {
		return nil
	}
	reply.Released, reply.NotBefore = true, time.Time{}
	return c.SaveReply(ctx, reply)
}

func (o *Outbox) deliver(ctx context.Context, c *conversation.Conversation, reply *conversation.Reply) (finished bool, err error) {
	if !reply.Mine {
		if time.Now().Before(reply.NotBefore) {
			if !reply.Released { // Its holder may die.
				o.setTimer(ctx, c, *reply)
			}
			return false, nil
		}
		if !reply.Released {
			reply.Doubt = true
			reply.Deaths++
		}
		reply.Released = false
		if err := c.SaveReply(ctx, reply); err != nil {
			return false, err
		}
	}
	sender, err := o.Senders(reply.To.Platform)
	switch {
	case err != nil:
		return true, o.finish(ctx, c, reply, err)
	case reply.Deaths >= maxDeaths:
		return true, o.finish(ctx, c, reply, errors.New("each worker that tried to send it died"))
	}
	// The pieces must be the same for every worker, so the line is settled, and stored, before the first goes out.
	if !reply.Warns && reply.Sent == 0 && !reply.Doubt && c.Missed(reply.To) {
		reply.Warns = true
		if err := c.SaveReply(ctx, reply); err != nil {
			return false, err
		}
	}
	s := sending{Outbox: o, c: c, reply: reply, sender: sender, parts: parts(sender, *reply)}
	return s.run(ctx)
}

// setTimer leaves a timer that cannot be set to the sweep.
func (o *Outbox) setTimer(ctx context.Context, c *conversation.Conversation, reply conversation.Reply) {
	if err := o.Conversations.Store.Timers.Set(ctx, o.Conversations.ReplyKey(c.ID, reply), reply.NotBefore); err != nil {
		o.Log.WarnContext(ctx, "timer not set", "conversation", c.ID, "error", err)
	}
}

func (o *Outbox) finish(ctx context.Context, c *conversation.Conversation, reply *conversation.Reply, problem error) error {
	if problem != nil {
		reply.Problem = o.Redact(problem.Error())
	}
	if reply.Problem != "" {
		o.Log.WarnContext(ctx, "reply not delivered", "conversation", c.ID, "platform", reply.To.Platform, "problem", reply.Problem)
	}
	if o.Settled != nil && reply.Receipt != "" {
		o.Settled(ctx, *reply)
	}
	return c.FinishReply(ctx, *reply)
}
