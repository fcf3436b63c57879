package rate

import (
	"context"
	"errors"
	"strconv"
	"time"

	"talaria/shared/config"
	"talaria/shared/store"
)

// SeatsVariable holds the api function's number of Seats.
const SeatsVariable = "TALARIA_API_CONCURRENCY"

// ErrNoSeat means that all Seats are taken.
var ErrNoSeat = errors.New("every seat is taken")

// Seats bound how many invocations of a function wait at once, across all agents. Lambda does not end one whose client
// has left, and on a new account it reserves no concurrency, so a few requests could otherwise keep the webhook from running.
type Seats struct {
	Table store.Table
	// Count of zero means no bound.
	Count int
	// Lease frees the seat of an invocation that died. It is longer than any can live.
	Lease time.Duration
}

// Take returns the function that gives the seat up, or ErrNoSeat.
func (s Seats) Take(ctx context.Context) (leave func(), _ error) {
	if s.Count == 0 {
		return func() {}, nil
	}
	for number := range s.Count {
		key := store.Key{Partition: store.Partition(config.MainAgent, "rate"), Sort: "seat/" + strconv.Itoa(number)}
		until, version, err := store.Load[time.Time](ctx, s.Table, key)
		if err != nil {
			return nil, err
		}
		if until.After(time.Now()) {
			continue
		}
		err = s.Table.Commit(ctx, store.Replace(store.Item{Key: key, Data: store.Encode(time.Now().Add(s.Lease))}, version))
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		return func() {
			_ = s.Table.Commit(context.WithoutCancel(ctx), store.Delete(key).IfVersion(version+1)) // Otherwise the lease runs out.
		}, err
	}
	return nil, ErrNoSeat
}
