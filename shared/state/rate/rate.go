// Package rate limits how often something may happen in a clock minute.
//
// What starts work is counted in the table, so that the limit holds across
// processes. What only reads is counted in each process, since a write to count
// it would cost more than the read.
package rate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"talaria/shared/store"
)

const (
	// ReadsPerMinute is for each person.
	ReadsPerMinute = 3000
	// FailedSignInsPerMinute is for each client address.
	FailedSignInsPerMinute = 200
	// Strangers choose their addresses, so beyond this many names all the rest share one count.
	maxNames = 10_000
)

// Exceeded says that a limit is used up, and until when.
type Exceeded struct {
	Limit int64
	Until time.Time
}

func (e *Exceeded) Error() string {
	return fmt.Sprintf("too many requests: the limit is %d a minute; try again in %d s", e.Limit, e.Seconds())
}

// Seconds is the wait, rounded up.
func (e *Exceeded) Seconds() int { return max(int((time.Until(e.Until)+time.Second-1)/time.Second), 1) }

// SetRetryAfter belongs with the status 429.
func (e *Exceeded) SetRetryAfter(header http.Header) {
	header.Set("Retry-After", strconv.Itoa(e.Seconds()))
}

func endOfMinute() time.Time { return time.Now().Truncate(time.Minute).Add(time.Minute) }

// Take counts one use of a name in the table, and returns an *Exceeded or nil.
// A counter that is out of order lets the use pass, since it must not cost a message.
func Take(ctx context.Context, table store.Table, agent, name string, limit int64) error {
	end := endOfMinute()
	_, err := table.Add(ctx, store.Addition{
		Key:   store.Key{Partition: store.Partition(agent, "rate"), Sort: fmt.Sprintf("%s/%d", name, end.Unix())},
		Delta: 1, Ceiling: limit, Bounded: true, Expires: end.Add(time.Hour),
	})
	if errors.Is(err, store.ErrCeiling) {
		return &Exceeded{limit, end}
	}
	return nil
}

// Local counts within this process.
type Local struct {
	Limit int64

	mu     sync.Mutex
	end    time.Time
	counts map[string]int64
}

// Take counts one use of a name, and returns an *Exceeded or nil.
func (l *Local) Take(name string) error { return l.add(name, 1) }

// Check returns what Take would, without counting.
func (l *Local) Check(name string) error { return l.add(name, 0) }

func (l *Local) add(name string, uses int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if end := endOfMinute(); !end.Equal(l.end) {
		l.end, l.counts = end, map[string]int64{}
	}
	if _, known := l.counts[name]; !known && len(l.counts) >= maxNames {
		name = ""
	}
	if l.counts[name] >= l.Limit {
		return &Exceeded{l.Limit, l.end}
	}
	l.counts[name] += uses
	return nil
}

// Client names where a request came from. An IPv6 client is its /64, within which it can choose any address.
func Client(r *http.Request) string {
	address, err := netip.ParseAddr(r.RemoteAddr) // A function URL gives no port.
	if err != nil {
		withPort, _ := netip.ParseAddrPort(r.RemoteAddr) // Those that cannot be read share one name.
		address = withPort.Addr()
	}
	if address = address.Unmap(); address.Is6() {
		network, _ := address.Prefix(64) // Any IPv6 address has that many bits.
		return network.String()
	}
	return address.String()
}
