package spend

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"talaria/shared/store"
)

// List prices in us-east-1 as of 2026, in dollars, before any free tier.
const (
	perGBSecond  = 0.0000133334
	perRequest   = 0.20 / 1e6
	perReadUnit  = 0.125 / 1e6
	perWriteUnit = 0.625 / 1e6
)

// AWSUse is an agent's share of Lambda and DynamoDB.
type AWSUse struct {
	GBSeconds  float64 `json:"gb_seconds"`
	Requests   int64   `json:"requests"`
	ReadUnits  int64   `json:"read_units"`
	WriteUnits int64   `json:"write_units"`
}

// USD is the use at list prices.
func (u AWSUse) USD() float64 {
	usd := u.GBSeconds*perGBSecond + float64(u.Requests)*perRequest + float64(u.ReadUnits)*perReadUnit + float64(u.WriteUnits)*perWriteUnit
	return math.Round(usd*1e6) / 1e6
}

// AWS sums the agent's use from one time up to another.
func (l *Ledger) AWS(ctx context.Context, from, to time.Time) (sum AWSUse, _ error) {
	uses, err := between[AWSUse](ctx, l, "aws-use", from, to)
	for _, u := range uses {
		sum = sum.plus(u)
	}
	return sum, err
}

type tallyKey struct{}

// tally is the table use of one invocation, by agent.
type tally struct {
	mu     sync.Mutex
	agents map[string]AWSUse
	// misses are the reads that found nothing. Strangers choose the names in tokens and URLs, so these alone record no agent.
	misses map[string]int64
}

// Invocation runs work, and records its time and its use of a Counted table under the agents whose items it touched.
func Invocation(ctx context.Context, table store.Table, memoryMB int, work func(context.Context)) (err error) {
	t, began := &tally{agents: map[string]AWSUse{}, misses: map[string]int64{}}, time.Now()
	work(context.WithValue(ctx, tallyKey{}, t))
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for agent, use := range t.agents {
		use.GBSeconds += now.Sub(began).Seconds() * float64(memoryMB) / 1024 / float64(len(t.agents))
		use = use.plus(AWSUse{Requests: 1, ReadUnits: t.misses[agent], WriteUnits: 1})
		item := store.Item{Key: timedKey(agent, "aws-use", now, rand.Text()[:12]), Data: store.Encode(use), Expires: now.Add(ledgerLifetime)}
		err = errors.Join(err, table.Commit(ctx, store.Put(item)))
	}
	return err
}

// Counted is a table that works out, from the sizes of items, the units that DynamoDB charges.
type Counted struct{ store.Table }

func (u AWSUse) plus(more AWSUse) AWSUse {
	return AWSUse{u.GBSeconds + more.GBSeconds, u.Requests + more.Requests, u.ReadUnits + more.ReadUnits, u.WriteUnits + more.WriteUnits}
}

// Note adds to an agent's use within an Invocation, such as that of another function which it called.
func Note(ctx context.Context, agent string, use AWSUse) {
	if t, ok := ctx.Value(tallyKey{}).(*tally); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.agents[agent] = t.agents[agent].plus(use)
	}
}

func countWrite(ctx context.Context, key store.Key, written int) {
	agent, _, _ := key.Split()
	Note(ctx, agent, AWSUse{WriteUnits: int64(written)})
}

func countRead(ctx context.Context, partition string, found ...store.Item) {
	agent, _, _ := store.Key{Partition: partition}.Split()
	if len(found) > 0 {
		Note(ctx, agent, AWSUse{ReadUnits: int64(units(4096, found...))})
	} else if t, ok := ctx.Value(tallyKey{}).(*tally); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.misses[agent]++
	}
}

func units(unitBytes int, items ...store.Item) int {
	const attributeBytes = 40
	size := 0
	for _, item := range items {
		size += len(item.Partition) + len(item.Sort) + len(item.Data) + attributeBytes
	}
	return max((size+unitBytes-1)/unitBytes, 1)
}

// Get implements store.Table.
func (c Counted) Get(ctx context.Context, key store.Key) (store.Item, error) {
	item, err := c.Table.Get(ctx, key)
	if err == nil {
		countRead(ctx, key.Partition, item)
	} else {
		countRead(ctx, key.Partition)
	}
	return item, err
}

// Query implements store.Table.
func (c Counted) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	items, err := c.Table.Query(ctx, query)
	countRead(ctx, query.Partition, items...)
	return items, err
}

// Commit implements store.Table. A transaction costs double, and an item in the due index one unit more.
func (c Counted) Commit(ctx context.Context, writes ...store.Write) error {
	for _, w := range writes {
		written := units(1024, w.Item) * min(len(writes), 2)
		if !w.Item.Due.IsZero() {
			written++
		}
		countWrite(ctx, w.Item.Key, written)
	}
	return c.Table.Commit(ctx, writes...)
}

// Add implements store.Table.
func (c Counted) Add(ctx context.Context, add store.Addition) (int64, error) {
	countWrite(ctx, add.Key, 1)
	return c.Table.Add(ctx, add)
}
