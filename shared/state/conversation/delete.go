package conversation

import (
	"context"

	"talaria/shared/store"
)

// DeleteSession erases a session. It leaves the list first, along with any other writes, so that none is ever half there.
func (s *Store) DeleteSession(ctx context.Context, scope, id string, with ...store.Write) error {
	err := store.Retry(ctx, func() error {
		_, writes, err := s.Release(ctx, scope, id)
		if err != nil {
			return err
		}
		writes[len(writes)-1].Op = store.OpDelete
		return s.Store.Table.Commit(ctx, append(writes, with...)...)
	})
	if err != nil {
		return err
	}
	if err := s.deleteJournal(ctx, id); err != nil {
		return err
	}
	return s.Store.Blobs.Purge(ctx, s.SessionBlobs(id))
}
