package llm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"talaria/shared/store"
)

// untold returns the notices that no worker has given yet, and counts them as given.
func (c *call) untold(ctx context.Context, notices []string) (fresh []string) {
	if !c.request.Attended {
		return nil
	}
	for _, text := range notices {
		if _, asked := c.told.LoadOrStore(text, true); asked {
			continue
		}
		key := store.Key{Partition: store.Partition(c.config.Agent, "model-notice"), Sort: fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))}
		if err := c.table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(text)}).IfAbsent()); !errors.Is(err, store.ErrConflict) {
			fresh = append(fresh, text)
		}
	}
	return fresh
}
