package conversation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"talaria/shared/store"
)

type staged struct {
	entries []stagedEntry
	// inbox holds the items to change or delete, as they are stored.
	inbox   map[string]Input
	replies []Reply
	writes  []store.Write
}

type stagedEntry struct {
	session string
	Entry
}

// Staged counts the writes that wait for Commit, besides the head.
func (c *Conversation) Staged() int {
	return len(c.staged.entries) + len(c.staged.inbox) + len(c.staged.replies) + len(c.staged.writes)
}

// Commit stores the head and everything staged, if nobody else has changed the head.
// Only a nil error confirms it; after any other the copy must be thrown away.
func (c *Conversation) Commit(ctx context.Context) error {
	c.Token = rand.Text()
	writes, err := c.writes(ctx)
	if err != nil {
		return err
	}
	if err := c.store.confirm(ctx, c.Token, c.version, writes); err != nil {
		return fmt.Errorf("commit conversation %s: %w", c.ID, err)
	}
	c.version++
	for id, stored := range c.staged.inbox {
		if _, held := c.Find(id); !held {
			c.store.discard(ctx, stored.Overflow)
		}
	}
	for _, reply := range c.staged.replies {
		reply.version, reply.Mine = 1, true
		c.Outbox = append(c.Outbox, reply)
	}
	if c.context != nil {
		c.store.Contexts.put(c.store.Agent, c.Session, *c.context)
	}
	c.staged = staged{}
	return nil
}

func (c *Conversation) writes(ctx context.Context) ([]store.Write, error) {
	s := c.store
	writes := []store.Write{s.headWrite(c.ID, c.Head, c.version)}
	for _, entry := range c.staged.entries {
		write, err := s.EntryWrite(ctx, entry.session, entry.Entry)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	for id, stored := range c.staged.inbox {
		write := store.Delete(s.inboxKey(c.ID, stored))
		if held, ok := c.Find(id); ok {
			item, err := s.inboxItem(ctx, c.ID, held)
			if err != nil {
				return nil, err
			}
			write = store.Put(item)
		}
		writes = append(writes, write.IfVersion(stored.version()))
	}
	for _, reply := range c.staged.replies {
		write, err := s.replyWrite(ctx, c.ID, reply)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return append(writes, c.staged.writes...), nil
}

func (s *Store) headWrite(id string, head Head, read int64) store.Write {
	return store.Replace(store.Item{Key: s.HeadKey(id), Data: store.Encode(head), Due: head.due()}, read)
}

// confirm commits writes, of which the first replaces a record at version read
// with one that holds token, and finds out what happened if the outcome is unknown.
func (s *Store) confirm(ctx context.Context, token string, read int64, writes []store.Write) error {
	const tries = 4
	type tokened struct {
		Token string `json:"token"`
	}
	for try := 1; ; try++ {
		err := s.Store.Table.Commit(ctx, writes...)
		if err == nil || errors.Is(err, store.ErrInvalid) {
			return err
		}
		stored, version, readErr := store.Load[tokened](ctx, s.Store.Table, writes[0].Item.Key)
		switch {
		case readErr == nil && stored.Token == token:
			return nil
		case readErr == nil && version != read:
			return ErrStale
		case readErr == nil && errors.Is(err, store.ErrConflict), try == tries:
			return err
		}
		// Sending the identical commit again is safe: if the first one lands late, this one conflicts.
		select {
		case <-time.After(time.Duration(try) * 50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
