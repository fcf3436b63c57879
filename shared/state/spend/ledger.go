package spend

import (
	"context"
	"fmt"
	"time"

	"talaria/shared/model"
	"talaria/shared/store"
)

const (
	ledgerLifetime = 400 * 24 * time.Hour
	sortableTime   = "20060102T150405.000Z"
)

// Entry is one call to a model, or to a paid service.
type Entry struct {
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Person       string    `json:"person,omitempty"`
	Conversation string    `json:"conversation,omitempty"`
	Turn         string    `json:"turn,omitempty"`
	Job          string    `json:"job,omitempty"`
	Purpose      string    `json:"purpose,omitempty"`
	Model        string    `json:"model"`
	model.Usage
	// Service marks a call to a search or media service, which has no tokens.
	Service bool `json:"service,omitempty"`
	// Pending means that Usage is what was reserved: the call is running, or its worker's death has yet to be noticed.
	Pending bool `json:"pending,omitempty"`
	// Estimated means that its worker died, and Usage is the most that it can have used by then.
	Estimated bool `json:"estimated,omitempty"`
}

// Tokens counts input and output together.
func (e Entry) Tokens() int64 { return int64(e.Prompt() + e.Output) }

// timedKey files a record under its month, in order of time.
func timedKey(agent, kind string, at time.Time, id string) store.Key {
	at = at.UTC()
	return store.Key{Partition: store.Partition(agent, kind, at.Format("2006-01")), Sort: at.Format(sortableTime) + "/" + id}
}

func (l *Ledger) put(e Entry) store.Write {
	item := store.Item{Key: timedKey(l.Config.Agent, "ledger", e.Time, e.ID), Version: closed, Data: store.Encode(e), Expires: e.Time.Add(ledgerLifetime)}
	if e.Pending {
		item.Version = unsettled
	}
	return store.Put(item)
}

// Entries lists the calls from one time up to another, oldest first.
func (l *Ledger) Entries(ctx context.Context, from, to time.Time) ([]Entry, error) {
	return between[Entry](ctx, l, "ledger", from, to)
}

func between[T any](ctx context.Context, l *Ledger, kind string, from, to time.Time) (records []T, _ error) {
	key := func(at time.Time) store.Key { return timedKey(l.Config.Agent, kind, at, "") }
	year, month, _ := from.UTC().Date()
	for at := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); at.Before(to); at = at.AddDate(0, 1, 0) {
		found, err := store.List[T](ctx, l.Table, store.Query{Partition: key(at).Partition, From: key(from).Sort, To: key(to).Sort})
		if err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
		records = append(records, found...)
	}
	return records, nil
}
