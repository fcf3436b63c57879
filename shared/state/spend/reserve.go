package spend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	"talaria/shared/model"
	"talaria/shared/store"
)

const (
	longestCall = 11 * time.Minute
	// The input's size is an estimate, so half as much again is reserved.
	inputMargin = 1.5
	// A lower output cap than leastOutput is no use. One below fairOutput is worth waiting to avoid.
	leastOutput = 256
	fairOutput  = 4096
	// patience is how long a blocked call waits in its worker, before it is parked.
	patience = 8 * time.Second
)

// Call is a request to a model, about to be made.
type Call struct {
	Person, Conversation, Turn, Job, Purpose, Model string
	// Price is nil if it is not known.
	Price            *model.Price
	Input, MaxOutput int
	// fixed is the whole use of a call to a service.
	fixed *model.Usage
}

// CapError means that a cap has too little left for a call.
type CapError struct {
	Cap   Cap
	Spent int64
}

func (e *CapError) Error() string {
	return fmt.Sprintf("I have reached %s: %s is used, which leaves too little for another call. %s Commands and plain reminders still work.",
		e.Cap, e.Cap.Amount(e.Spent), e.Cap.Remedy())
}

// BusyError means that only the reservations of running calls are in the way.
type BusyError struct{ Until time.Time }

func (*BusyError) Error() string {
	return "Other work has reserved what is left of the budget, so I will go on when that is done."
}

// Hold is a reservation. One that is never settled stays charged in full, unless Recover finds it.
type Hold struct {
	// MaxOutput is the output cap that was paid for.
	MaxOutput int

	ledger *Ledger
	entry  Entry
	caps   []Cap
	beat   *heartbeat
	once   sync.Once
}

// bound is the ledger entry of the most that a call can use with a given output cap.
func (c Call) bound(output int) Entry {
	e := Entry{
		ID: rand.Text()[:12], Time: time.Now().UTC(), Pending: true,
		Person: c.Person, Conversation: c.Conversation, Turn: c.Turn, Job: c.Job, Purpose: c.Purpose, Model: c.Model,
		Usage: model.Usage{Input: int(math.Ceil(float64(c.Input) * inputMargin)), Output: output},
	}
	if c.fixed != nil {
		e.Usage, e.Service = *c.fixed, true
	} else if p := c.Price; p != nil {
		cost := max(p.Input, p.CacheWrite, p.CacheRead)*float64(e.Input) + p.Output*float64(output)
		e.MicroUSD, e.Priced = int64(min(math.Ceil(cost), 1e15)), true
	}
	return e
}

// affordable is the highest output cap, up to the call's own, that fits in room. It is -1 if the input alone does not.
func (c Call) affordable(limit Cap, room int64) int {
	low, high := -1, c.MaxOutput
	for low < high {
		if middle := (low + high + 1) / 2; limit.share(c.bound(middle)) <= room {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

// Reserve sets aside the most that a call can cost, or returns a *CapError or a *BusyError.
// Far from any cap it takes one round trip.
func (l *Ledger) Reserve(ctx context.Context, call Call) (*Hold, error) {
	var doubted *CapError
	for output, began, pause := call.MaxOutput, time.Now(), 20*time.Millisecond; ; pause = min(2*pause, time.Second) {
		if output > 0 {
			if hold, err := l.place(ctx, call.bound(output)); !errors.Is(err, store.ErrCeiling) {
				if err == nil && call.fixed == nil && call.Turn != "" { // A service costs the same whenever its caller dies.
					hold.startBeating(ctx, call)
				}
				return hold, err
			}
		}
		var err error
		output, err = l.fit(ctx, call)
		refusal, refused := errors.AsType[*CapError](err)
		_, busy := errors.AsType[*BusyError](err)
		switch tired := time.Since(began) > patience; {
		// The reads are no snapshot, so a reservation on its way in or out can look like spending, once.
		case refused && doubted != nil && doubted.Spent == refusal.Spent, err != nil && (tired || !refused && !busy):
			return nil, err
		case tired:
			return nil, &BusyError{time.Now().Add(patience)}
		}
		doubted = refusal
		select {
		case <-time.After(pause + mathrand.N(pause)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// fit finds an output cap that there is room for now.
func (l *Ledger) fit(ctx context.Context, call Call) (int, error) {
	limits, err := l.Limits(ctx)
	if err != nil {
		return 0, err
	}
	caps := l.caps(limits, call.bound(0))
	standings, err := l.standings(ctx, caps)
	if err != nil {
		return 0, err
	}
	now, later, oldest := call.MaxOutput, call.MaxOutput, time.Now()
	for i, s := range standings {
		eventually := call.affordable(caps[i], caps[i].Limit-s.spent)
		if eventually < min(leastOutput, call.MaxOutput) {
			return 0, &CapError{caps[i], s.spent}
		}
		now, later = min(now, call.affordable(caps[i], caps[i].Limit-s.spent-s.held)), min(later, eventually)
		if s.held > 0 && s.oldest.Before(oldest) {
			oldest = s.oldest
		}
	}
	if now < min(later, fairOutput) {
		wait := min(patience+time.Since(oldest)/2, 2*time.Minute)
		return 0, &BusyError{time.Now().Add(wait + mathrand.N(wait/2))}
	}
	return now, nil
}

// place adds to every counter at once, going by the caps that were read last, and reads them again meanwhile.
func (l *Ledger) place(ctx context.Context, entry Entry) (*Hold, error) {
	assumed := l.apply(adjustments{})
	if last := l.lastRead.Load(); last != nil {
		assumed = *last
	}
	hold := &Hold{MaxOutput: entry.Output, ledger: l, entry: entry, caps: l.caps(assumed, entry)}
	var (
		trip            sync.WaitGroup
		limits          Limits
		readErr, putErr error
		addErrs         = make([]error, len(hold.caps))
	)
	trip.Go(func() { limits, readErr = l.Limits(ctx) })
	trip.Go(func() { putErr = l.Table.Commit(ctx, l.put(entry)) })
	for i, c := range hold.caps {
		trip.Go(func() { _, addErrs[i] = l.add(ctx, c, c.share(entry), true) })
	}
	trip.Wait()
	err := errors.Join(append(addErrs, readErr, putErr)...)
	if err == nil && slices.Equal(hold.caps, l.caps(limits, entry)) {
		return hold, nil
	}
	// An add of unknown outcome is not taken back: it may not have happened.
	var added []Cap
	for i, c := range hold.caps {
		if addErrs[i] == nil {
			added = append(added, c)
		}
	}
	hold.caps = added
	_, undoErr := hold.Settle(context.WithoutCancel(ctx), model.Usage{Priced: true})
	if err == nil {
		err = store.ErrCeiling // The caps have changed, so the caller must look again.
	}
	return nil, errors.Join(err, undoErr)
}

// Settle charges what the call used in place of its reservation, and returns the caps that
// are now four-fifths spent. Only its first use does anything.
func (h *Hold) Settle(ctx context.Context, usage model.Usage) (near []Cap, err error) {
	h.once.Do(func() { near, err = h.settle(ctx, usage) })
	return near, err
}

func (h *Hold) settle(ctx context.Context, usage model.Usage) ([]Cap, error) {
	l, final := h.ledger, h.entry
	if final.Usage, final.Pending = usage, false; !usage.Priced || usage.MicroUSD < 0 {
		final.MicroUSD = 0
	}
	counted, err := h.closeLease(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := l.shift(ctx, h.caps, counted, final)
	// The entry changes last: while it is pending, others wait and are not refused.
	record, unused := l.put(final), final.Tokens() == 0 && final.MicroUSD == 0 && (final.Priced || !final.Service)
	if unused {
		record = store.Delete(record.Item.Key)
	}
	if err := errors.Join(err, l.Table.Commit(ctx, record)); err != nil || unused {
		return nil, err
	}
	var suspects []Cap
	for i, c := range h.caps {
		if c.Turn == "" && c.near(counts[i]) {
			suspects = append(suspects, c)
		}
	}
	return l.stillNear(ctx, suspects)
}

// shift moves each counter from one charge for a call to another, and returns where they then stand.
func (l *Ledger) shift(ctx context.Context, caps []Cap, from, to Entry) ([]int64, error) {
	counts, errs := make([]int64, len(caps)), make([]error, len(caps))
	var trip sync.WaitGroup
	for i, c := range caps {
		trip.Go(func() { counts[i], errs[i] = l.add(ctx, c, c.share(to)-c.share(from), false) })
	}
	trip.Wait()
	return counts, errors.Join(errs...)
}

func (c Cap) near(used int64) bool { return used >= c.Limit-c.Limit/5 }

// stillNear leaves out the caps that only reservations bring near, and those that are reached, which have a notice of their own.
func (l *Ledger) stillNear(ctx context.Context, suspects []Cap) (near []Cap, _ error) {
	if len(suspects) == 0 {
		return nil, nil
	}
	standings, err := l.standings(ctx, suspects)
	for i, s := range standings {
		if suspects[i].near(s.spent) && s.spent < suspects[i].Limit {
			near = append(near, suspects[i])
		}
	}
	return near, err
}

// Once returns a write that succeeds one time for a cap, its limit and an occasion, and a name for that time.
func (l *Ledger) Once(c Cap, occasion string) (string, store.Write) {
	name := fmt.Sprintf("budget/%s/%s/%d", occasion, c.name(), c.Limit)
	key := store.Key{Partition: store.Partition(l.Config.Agent, "spent"), Sort: name}
	return name, store.Put(store.Item{Key: key, Expires: c.End.Add(24 * time.Hour)}).IfAbsent()
}
