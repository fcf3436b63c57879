package conversation

import (
	"context"
	"errors"
	"slices"
	"time"

	"talaria/shared/store"
)

// Unindex takes sessions out of the search.
type Unindex func(ctx context.Context, scope string, sessions []string) error

// UnusedSince lists the sessions of a scope whose last message came before a time.
func (s *Store) UnusedSince(ctx context.Context, scope string, cutoff time.Time) ([]Session, error) {
	sessions, err := s.Sessions(ctx, scope, 0)
	return slices.DeleteFunc(sessions, func(session Session) bool { return !session.Updated.Before(cutoff) }), err
}

// Prune erases the sessions that are UnusedSince a time, but for any that is in a turn, and returns them.
// If it dies on the way, the sweep finishes erasing those that have left the list.
func (s *Store) Prune(ctx context.Context, scope string, cutoff time.Time, unindex Unindex) ([]Session, error) {
	old, err := s.UnusedSince(ctx, scope, cutoff)
	if err == nil {
		old, err = s.condemn(ctx, scope, old, cutoff)
	}
	for more := len(old) > 0; more && err == nil; {
		more, err = s.deleteBatch(ctx, scope, unindex)
	}
	return old, err
}

// condemn swaps each session's place in the list for a record that has it erased now.
func (s *Store) condemn(ctx context.Context, scope string, sessions []Session, cutoff time.Time) (condemned []Session, _ error) {
	for _, listed := range sessions {
		err := store.Retry(ctx, func() error {
			session, writes, err := s.Release(ctx, scope, listed.ID)
			if err != nil {
				return err
			}
			if !session.Updated.Before(cutoff) {
				return ErrSessionBusy
			}
			e := expiry{Session: session.ID}
			// A chat keeps its choices. These conversations were made for the one session.
			if slices.Contains([]Kind{API, Job, Subagent, Dataset}, session.Kind) {
				e.Conversation = session.Conversation
			}
			writes[len(writes)-1].Op = store.OpDelete
			return s.Store.Table.Commit(ctx, append(writes, s.oweAt(scope, time.Now().UTC(), e))...)
		})
		if err == nil {
			condemned = append(condemned, listed)
		} else if !errors.Is(err, ErrSessionBusy) && !errors.Is(err, ErrNoSession) {
			return condemned, err
		}
	}
	return condemned, nil
}

// Retain returns the write that has a scope's sessions held to the Retention within two days, if one is set.
func (s *Store) Retain(scope string) []store.Write {
	if s.Retention == 0 {
		return nil
	}
	return []store.Write{s.owe(scope, 0, retentionCheck())}
}

// retentionCheck names nothing to erase, so a release that has no Retention just drops it.
func retentionCheck() expiry { return expiry{Shared: true, Retain: true} }

// holdToRetention condemns a batch of the sessions that are too old, and arranges to come back for the next.
func (s *Store) holdToRetention(ctx context.Context, scope string) (more bool, _ error) {
	if s.Retention == 0 {
		return false, nil
	}
	cutoff := time.Now().Add(-s.Retention)
	sessions, err := s.Sessions(ctx, scope, 0)
	if err != nil {
		return false, err
	}
	firstOld := slices.IndexFunc(sessions, func(session Session) bool { return session.Updated.Before(cutoff) })
	if firstOld < 0 {
		firstOld = len(sessions)
	}
	batch := sessions[max(firstOld, len(sessions)-retentionBatch):]
	condemned, err := s.condemn(ctx, scope, batch, cutoff)
	if err != nil || len(condemned) == len(sessions) {
		return len(condemned) > 0, err
	}
	var wait time.Duration
	if firstOld+len(condemned) == len(sessions) {
		wait = sessions[firstOld-1].Updated.Sub(cutoff)
	}
	return len(condemned) > 0, s.Store.Table.Commit(ctx, s.owe(scope, wait, retentionCheck()))
}
