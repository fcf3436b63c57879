// Package meter holds model calls, searches and media to the spending caps.
package meter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"talaria/shared/engine/admit"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/state/spend"
	"talaria/shared/store"
)

// settleGrace bounds the wait for an earlier call, which may be a parallel one that is still running.
const settleGrace = 2 * time.Second

// Meter puts the ledger between an agent and whatever costs money, and tells the owner how the caps stand.
type Meter struct {
	Ledger        *spend.Ledger
	Conversations *conversation.Store
	// Jobs knows the owner's home channel.
	Jobs *schedule.Store
	Log  *slog.Logger

	mu sync.Mutex
	// unsettled holds each conversation's latest call whose cost only its reply can tell.
	unsettled map[string]chan struct{}
}

// Reserve implements llm.Meter.
func (m *Meter) Reserve(ctx context.Context, attempt llm.Attempt) (llm.Reservation, error) {
	if m.Ledger.Config.Suspended() {
		return llm.Reservation{}, &llm.RefusedError{Reason: admit.Suspended}
	}
	who := attempt.For
	call := spend.Call{
		Person: who.Person, Conversation: who.Conversation, Turn: who.Turn, Job: who.Job, Purpose: who.Purpose,
		Model: attempt.Model, Input: attempt.Input, MaxOutput: attempt.MaxOutput,
	}
	settled := func() {}
	if attempt.Priced {
		call.Price = &attempt.Price
	} else {
		settled = m.follow(who.Conversation + "/" + who.Purpose)
	}
	hold, err := m.Ledger.Reserve(ctx, call)
	if err != nil {
		settled()
		return llm.Reservation{}, m.refuse(ctx, who, err)
	}
	return llm.Reservation{MaxOutput: hold.MaxOutput, Settle: func(ctx context.Context, usage model.Usage) {
		defer settled()
		m.settle(ctx, who, hold, usage)
	}}, nil
}

func (m *Meter) settle(ctx context.Context, who model.Account, hold *spend.Hold, usage model.Usage) {
	near, err := hold.Settle(ctx, usage)
	if err != nil {
		m.Log.WarnContext(ctx, "a call may stay charged at its reservation", "error", err)
	}
	for _, limit := range near {
		m.tell(ctx, who, limit, "warning", fmt.Sprintf("I have used 80%% of %s. %s", limit, limit.Remedy()))
	}
}

// TakenOver gives back what a turn's dead worker had reserved and cannot have used.
func (m *Meter) TakenOver(ctx context.Context, scene conversation.Scene) {
	if err := m.Ledger.Recover(ctx, scene.Conversation, scene.Input.ID); err != nil {
		m.Log.WarnContext(ctx, "a dead call stays at its reservation for now", "error", err)
	}
}

// follow waits for the call before, which settles in the background, so that this one knows what it cost.
func (m *Meter) follow(line string) (settled func()) {
	done := make(chan struct{})
	m.mu.Lock()
	earlier := m.unsettled[line]
	if m.unsettled == nil {
		m.unsettled = map[string]chan struct{}{}
	}
	m.unsettled[line] = done
	m.mu.Unlock()
	if earlier != nil {
		select {
		case <-earlier:
		case <-time.After(settleGrace):
		}
	}
	return func() {
		close(done)
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.unsettled[line] == done {
			delete(m.unsettled, line)
		}
	}
}

func (m *Meter) refuse(ctx context.Context, who model.Account, err error) error {
	if busy, ok := errors.AsType[*spend.BusyError](err); ok {
		return &llm.WaitError{Until: busy.Until, Reason: busy.Error()}
	}
	reached, ok := errors.AsType[*spend.CapError](err)
	if !ok {
		return err
	}
	if reached.Cap.Period != spend.Turn {
		text := reached.Error()
		if who.Person == conversation.OwnerPerson && who.From.Platform != "" {
			text = "" // The owner is about to read it as this turn's reply.
		}
		m.tell(ctx, who, reached.Cap, "reached", text)
	}
	return &llm.RefusedError{Reason: reached.Error(), Cause: reached}
}

// tell sends the owner a notice, once for each cap and occasion. With no text it only notes that they know.
func (m *Meter) tell(ctx context.Context, who model.Account, limit spend.Cap, occasion, text string) {
	if err := m.notify(ctx, who, limit, occasion, text); err != nil && !errors.Is(err, store.ErrConflict) {
		m.Log.WarnContext(ctx, "a budget notice was not sent", "error", err)
	}
}

func (m *Meter) notify(ctx context.Context, who model.Account, limit spend.Cap, occasion, text string) error {
	id, once := m.Ledger.Once(limit, occasion)
	if text == "" {
		return m.Conversations.Store.Table.Commit(ctx, once)
	}
	to, err := m.Jobs.Home(ctx)
	if !to.Reachable() && who.Person == conversation.OwnerPerson {
		to = schedule.Target{To: who.From, Conversation: who.Conversation}
	}
	if err != nil || !to.Reachable() {
		return err
	}
	letter := to.Letter(conversation.Input{ID: id, Kind: conversation.Notice, Text: text})
	post, err := m.Conversations.Post(ctx, letter.Conversation, letter.Input)
	if err == nil {
		err = m.Conversations.Store.Table.Commit(ctx, once, post)
	}
	if err != nil {
		return err
	}
	return m.Conversations.RingFor(ctx, letter)
}
