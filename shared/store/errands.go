package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

const (
	// ErrandKind is the part of a partition name that marks tickets.
	ErrandKind = "errands"
	// A free worker gets ticketHeadStart to answer the doorbell itself.
	ticketHeadStart = 300 * time.Millisecond
	ticketLifetime  = 15 * time.Minute
	ticketsAtOnce   = 8
)

// Errands lets busy workers find the quick work whose doorbells wait in a queue that knows no priorities.
// Each such doorbell has a ticket in the table, which whoever attends to it takes. Losing one only costs time.
type Errands struct {
	Queue
	Table Table
	// Workers is the bound on workers, or zero for none.
	Workers int
}

// board is where the workers that can hold up an agent's doorbell look. It is empty if none can.
func (e Errands) board(agent string) string {
	switch {
	case e.Workers > 0:
		return Partition(HostAgent, ErrandKind)
	case agent != HostAgent:
		return Partition(agent, ErrandKind)
	default:
		return ""
	}
}

func ticketTime(at time.Time) string { return fmt.Sprintf("%016d", at.UnixMilli()) }

// Ring implements Queue.
func (e Errands) Ring(ctx context.Context, bell Doorbell) error {
	if board := e.board(bell.Agent); bell.Errand && board != "" {
		bell.Format, bell.Ticket = Format, ticketTime(time.Now())+"/"+rand.Text()[:12]
		ticket := Item{Key: Key{Partition: board, Sort: bell.Ticket}, Data: Encode(bell), Expires: time.Now().Add(ticketLifetime)}
		_ = e.Table.Commit(ctx, Put(ticket)) // The doorbell is enough in the end.
	}
	return e.Queue.Ring(ctx, bell)
}

// Take removes a doorbell's ticket, and reports whether it was still there.
func (e Errands) Take(ctx context.Context, bell Doorbell) (bool, error) {
	board := e.board(bell.Agent)
	if bell.Ticket == "" || board == "" {
		return false, nil
	}
	err := e.Table.Commit(ctx, Delete(Key{Partition: board, Sort: bell.Ticket}).IfPresent())
	if errors.Is(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// Waiting lists the oldest errands that a worker for an agent may be holding up.
func (e Errands) Waiting(ctx context.Context, agent string) ([]Doorbell, error) {
	board, now := e.board(agent), time.Now()
	if board == "" {
		return nil, nil
	}
	return List[Doorbell](ctx, e.Table, Query{
		Partition: board, From: ticketTime(now.Add(-ticketLifetime)), To: ticketTime(now.Add(-ticketHeadStart)), Limit: ticketsAtOnce,
	})
}

type knocksKey struct{}

// WithKnocks gives a doorbell's handler a channel that tells of errands for its own conversation.
func WithKnocks(ctx context.Context, knocks <-chan struct{}) context.Context {
	return context.WithValue(ctx, knocksKey{}, knocks)
}

// Knocks returns that channel, or nil. A knock only spares the wait for the next look at the inbox.
func Knocks(ctx context.Context) <-chan struct{} {
	knocks, _ := ctx.Value(knocksKey{}).(<-chan struct{})
	return knocks
}
