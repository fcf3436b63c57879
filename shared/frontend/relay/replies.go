package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"talaria/shared/channel"
)

// Each poll is a billed request, so they come fast only while someone is talking.
const (
	livelyPause = time.Second
	idlePause   = 20 * time.Second
	livelyFor   = 2 * time.Minute
)

// poll sends one reply of each platform at a time, so that order holds and one that is down holds up no other.
func (r *Relay) poll(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	var busy []string
	freed, lively := make(chan string), time.Now()
	for {
		var answer response
		if !r.persist(ctx, "ask for replies", func() (err error) {
			answer, err = r.call(ctx, request{Take: true, Busy: busy})
			return err
		}) {
			return
		}
		if next := answer.Reply; next != nil {
			busy = append(busy, next.To.Platform)
			sending.Go(func() {
				r.deliver(ctx, *next)
				select {
				case freed <- next.To.Platform:
				case <-ctx.Done():
				}
			})
			continue
		}
		pause := idlePause
		if time.Since(lively) < livelyFor {
			pause = livelyPause
		}
		select {
		case platform := <-freed:
			busy, lively = slices.DeleteFunc(busy, func(name string) bool { return name == platform }), time.Now()
		case <-r.stirred:
			lively = time.Now()
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// deliver sends a reply, marked once it may have arrived before, and then removes it from the queue.
func (r *Relay) deliver(ctx context.Context, next reply) {
	const maxDoubts = 5
	doubts := 0
	sent := r.persist(ctx, "send to "+next.To.Platform, func() error {
		sender, err := r.senders(next.To.Platform)
		if err == nil {
			_, err = sender.Send(ctx, next.outgoing())
		} else if !errors.Is(err, channel.ErrRejected) {
			return err
		}
		if _, limited := errors.AsType[*channel.RateLimitError](err); err == nil || limited || errors.Is(err, channel.ErrNotSent) {
			return err
		}
		if next.Repeat, doubts = true, doubts+1; doubts < maxDoubts && !errors.Is(err, channel.ErrRejected) {
			return err
		}
		r.log.Error("gave up on a reply", "platform", next.To.Platform, "error", err)
		return nil
	})
	if sent {
		r.persist(ctx, "confirm a reply", func() error {
			_, err := r.call(ctx, request{Done: next.ID})
			return err
		})
	}
}
