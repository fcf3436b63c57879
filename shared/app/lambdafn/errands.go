package lambdafn

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"talaria/shared/store"
)

const (
	errandsEvery  = 500 * time.Millisecond
	errandsAtOnce = 4
)

// Work answers a doorbell.
type Work = func(context.Context, store.Doorbell) error

// WithErrands has a worker attend to the commands and reminders of other conversations while it works,
// since it may be what they are waiting for. It mostly waits on a model, so it has the time.
func WithErrands(errands store.Errands, log *slog.Logger, work, attend Work) Work {
	return func(ctx context.Context, bell store.Doorbell) error {
		if _, err := errands.Take(ctx, bell); err != nil {
			log.WarnContext(ctx, "an errand's ticket stays", "error", err)
		}
		// Without the invocation's values, so that its time is not charged to the errands' agents.
		aside, cancel := context.WithCancel(context.Background())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		worked, watched := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(watched)
			runErrands(aside, errands, bell.Agent, worked, log, attend)
		}()
		// A function is frozen when it returns, so an errand must end first.
		defer func() { close(worked); <-watched }()
		return work(ctx, bell)
	}
}

func runErrands(ctx context.Context, errands store.Errands, agent string, until <-chan struct{}, log *slog.Logger, attend Work) {
	var running errgroup.Group
	running.SetLimit(errandsAtOnce)
	for tick := time.Tick(errandsEvery); ; {
		select {
		case <-tick:
		case <-until:
			_ = running.Wait() // Each has logged its own failure.
			return
		}
		waiting, _ := errands.Waiting(ctx, agent) // A failed read is only a missed look.
		for _, bell := range waiting {
			running.TryGo(func() error {
				if err := runErrand(ctx, errands, bell, attend); err != nil {
					log.WarnContext(ctx, "an errand is left to its doorbell", "agent", bell.Agent, "conversation", bell.Conversation, "error", err)
				}
				return nil
			})
		}
	}
}

func runErrand(ctx context.Context, errands store.Errands, bell store.Doorbell, attend Work) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // It must not cost the worker its own turn.
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if taken, err := errands.Take(ctx, bell); !taken {
		return err
	}
	return attend(ctx, bell)
}
