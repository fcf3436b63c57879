package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	sweepers = 8
	// maxReported keeps an outage's one error from being logged once for each item.
	maxReported = 10
)

// Sweep acts on everything that is overdue, which makes up for any lost doorbell or timer.
// If its time runs out it fails, so that Lambda runs it again. What it left is still due.
func (s *Scheduler) Sweep(ctx context.Context) error {
	late := func() bool { return ctx.Err() != nil }
	if deadline, ok := ctx.Deadline(); ok {
		lastStart := deadline.Add(-time.Until(deadline) / 5)
		late = func() bool { return ctx.Err() != nil || time.Now().After(lastStart) }
	}
	due, err := s.store.Table.Due(ctx, time.Now())
	if err != nil {
		return fmt.Errorf("sweep: %w", err)
	}
	var (
		group    errgroup.Group
		mu       sync.Mutex
		failures []error
	)
	group.SetLimit(sweepers)
	due = fairOrder(due)
	for i, key := range due {
		if late() {
			err = fmt.Errorf("the sweep ran out of time with %d of %d overdue items left", len(due)-i, len(due))
			break
		}
		group.Go(func() error {
			err := s.Alarm(ctx, store.Alarm{Format: store.Format, Key: key})
			mu.Lock()
			defer mu.Unlock()
			if err != nil && len(failures) < maxReported {
				failures = append(failures, err) // One item's failure must not hide the others.
			}
			return nil
		})
	}
	err = errors.Join(err, group.Wait())
	return errors.Join(append(failures, err)...)
}

// Redrive is a sweep that also ends the back-off of every reply that waits for its platform.
func (s *Scheduler) Redrive(ctx context.Context) error {
	soon, err := s.store.Table.Due(ctx, time.Now().Add(conversation.LongestReplyWait))
	for _, key := range soon {
		if conversation.IsReply(key) {
			// The index may lag behind the change, so the sweep cannot be left to ring.
			err = errors.Join(err, conversation.Hasten(ctx, s.store.Table, key), s.Alarm(ctx, store.Alarm{Format: store.Format, Key: key}))
		}
	}
	return errors.Join(err, s.Sweep(ctx))
}

// fairOrder takes an item from each agent in turn, and each doorbell once. It shuffles,
// so that items which stay overdue cannot keep the same others beyond the reach of every sweep.
func fairOrder(due []store.Key) []store.Key {
	rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	var rounds [][]store.Key
	taken, rung := map[string]int{}, map[string]bool{}
	for _, key := range due {
		agent, kind, _ := key.Split()
		if (kind == conversation.RecordKind || kind == conversation.ExpiryKind) && rung[key.Partition] {
			continue
		}
		round := taken[agent]
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], key)
		taken[agent], rung[key.Partition] = round+1, true
	}
	return slices.Concat(rounds...)
}
