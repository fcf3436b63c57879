package inmemory

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"talaria/shared/store"
)

// table never removes an expired item, which is the least convenient thing that DynamoDB may do.
type table struct {
	mu         sync.Mutex
	partitions map[string]map[string]store.Item
}

func (t *table) Get(ctx context.Context, key store.Key) (item store.Item, err error) {
	if err := key.Validate(); err != nil {
		return item, err
	}
	err = locked(ctx, &t.mu, func() error {
		stored, ok := t.partitions[key.Partition][key.Sort]
		if !ok || stored.Expired(time.Now()) {
			return store.ErrNotFound
		}
		item = detach(stored)
		return nil
	})
	return item, err
}

func (t *table) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	if err := query.Validate(); err != nil {
		return nil, err
	}
	var items []store.Item
	now := time.Now()
	err := locked(ctx, &t.mu, func() error {
		for sort, item := range t.partitions[query.Partition] {
			if query.Matches(sort) && !item.Expired(now) {
				items = append(items, detach(item))
			}
		}
		return nil
	})
	slices.SortFunc(items, byKey)
	if query.Descending {
		slices.Reverse(items)
	}
	if query.Limit > 0 && len(items) > query.Limit {
		items = items[:query.Limit]
	}
	return items, err
}

func (t *table) Commit(ctx context.Context, writes ...store.Write) error {
	if err := store.ValidateCommit(writes); err != nil {
		return err
	}
	return locked(ctx, &t.mu, func() error {
		for _, w := range writes {
			stored, present := t.partitions[w.Item.Partition][w.Item.Sort]
			if !w.Holds(present, stored.Version) {
				return &store.ConflictError{Key: w.Item.Key}
			}
		}
		for _, w := range writes {
			switch w.Op {
			case store.OpPut:
				t.put(w.Item)
			case store.OpDelete:
				delete(t.partitions[w.Item.Partition], w.Item.Sort)
			case store.OpCheck:
			}
		}
		return nil
	})
}

func (t *table) Add(ctx context.Context, add store.Addition) (count int64, err error) {
	if err := add.Key.Validate(); err != nil {
		return 0, err
	}
	err = locked(ctx, &t.mu, func() error {
		item := t.partitions[add.Key.Partition][add.Key.Sort]
		item.Key = add.Key
		item.Count += add.Delta
		if add.Bounded && item.Count > add.Ceiling {
			return store.ErrCeiling
		}
		if !add.Expires.IsZero() {
			item.Expires = add.Expires
		}
		t.put(item)
		count = item.Count
		return nil
	})
	return count, err
}

func (t *table) Due(ctx context.Context, now time.Time) ([]store.Key, error) {
	items, err := t.filter(ctx, func(item store.Item) bool { return !item.Due.IsZero() && !item.Due.After(now) })
	keys := make([]store.Key, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return keys, err
}

func (t *table) Scan(ctx context.Context, prefix string, visit func(store.Item) error) error {
	now := time.Now()
	items, err := t.filter(ctx, func(item store.Item) bool {
		return strings.HasPrefix(item.Partition, prefix) && !item.Expired(now)
	})
	for _, item := range items {
		if err := visit(item); err != nil {
			return err
		}
	}
	return err
}

// filter sorts its result, so that a seeded simulation repeats itself.
func (t *table) filter(ctx context.Context, keep func(store.Item) bool) ([]store.Item, error) {
	var items []store.Item
	err := locked(ctx, &t.mu, func() error {
		for _, partition := range t.partitions {
			for _, item := range partition {
				if keep(item) {
					items = append(items, detach(item))
				}
			}
		}
		return nil
	})
	slices.SortFunc(items, byKey)
	return items, err
}

func (t *table) put(item store.Item) {
	item.Due = item.Due.Truncate(time.Millisecond).UTC()
	item.Expires = item.Expires.Truncate(time.Second).UTC()
	if t.partitions[item.Partition] == nil {
		t.partitions[item.Partition] = map[string]store.Item{}
	}
	t.partitions[item.Partition][item.Sort] = detach(item)
}

func detach(item store.Item) store.Item {
	item.Data = bytes.Clone(item.Data)
	return item
}

func byKey(a, b store.Item) int {
	return cmp.Or(strings.Compare(a.Partition, b.Partition), strings.Compare(a.Sort, b.Sort))
}
