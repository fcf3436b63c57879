package conversation

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"talaria/shared/store"
)

const (
	// UnattendedLifetime is how long a job's run, a subagent or a review is kept.
	UnattendedLifetime = 90 * 24 * time.Hour
	// ExpiryKind is the kind of the records that say when something is to be deleted.
	ExpiryKind = "expiry"

	expiryBatch     = 100
	retentionBatch  = 2000
	ownerCheckEvery = 30 * 24 * time.Hour
)

// expiry names a conversation with its session, or a folder of blobs within the agent's.
// The table's own expiry would not do: it leaves blobs and search hits, and takes a journal apart piecemeal.
type expiry struct {
	Conversation string `json:"conversation,omitempty"`
	Session      string `json:"session,omitempty"`
	// Shared means that the conversation goes on to other sessions.
	Shared bool   `json:"shared,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Owner, if set, is an item that Folder and Item belong to, and they stay for as long as it does. Both keys leave out the agent.
	Owner store.Key `json:"owner,omitzero"`
	Item  store.Key `json:"item,omitzero"`
	// Retain asks for the scope's sessions to be held to the Retention.
	Retain bool `json:"retain,omitempty"`
}

// owe rounds the time up to one a day, so that a day's deleting is done together. Each agent has its own hour.
func (s *Store) owe(scope string, after time.Duration, e expiry) store.Write {
	const day = 24 * time.Hour
	offset := time.Duration(crc32.ChecksumIEEE([]byte(s.Agent))) * time.Second % day
	return s.oweAt(scope, time.Now().UTC().Add(after).Truncate(day).Add(day+offset), e)
}

func (s *Store) oweAt(scope string, due time.Time, e expiry) store.Write {
	key := store.Key{Partition: store.Partition(s.Agent, ExpiryKind, scope), Sort: due.Format(time.RFC3339) + "/" + Digest(e.Session+e.Folder)}
	return store.Put(store.Item{Key: key, Data: store.Encode(e), Due: due})
}

// ExpireUnattended returns the writes that have a turn's conversation deleted in time, if no person holds it.
func (s *Store) ExpireUnattended(scene Scene) []store.Write {
	kind := scene.Input.Profile.Kind
	if kind != Job && !kind.Background() {
		return nil
	}
	return []store.Write{s.owe(scene.Scope(), UnattendedLifetime, expiry{Conversation: scene.Conversation, Session: scene.Session.ID, Shared: kind == Review})}
}

// ExpireFolder returns the write that has the blobs under AGENT/folder/ deleted.
func (s *Store) ExpireFolder(scope, folder string, after time.Duration) store.Write {
	return s.owe(scope, after, expiry{Folder: folder})
}

// ExpireWith returns the write that has a folder and an item deleted once their owner, which expires by itself, is gone.
func (s *Store) ExpireWith(owner store.Key, scope, folder string, item store.Key) store.Write {
	owner.Partition, item.Partition = strings.TrimPrefix(owner.Partition, s.Agent+"/"), strings.TrimPrefix(item.Partition, s.Agent+"/")
	return s.owe(scope, ownerCheckEvery, expiry{Folder: folder, Owner: owner, Item: item})
}

// DeleteExpired deletes a batch of what a scope no longer keeps, and rings for the next. Each record
// goes after what it names, so this may die at any point. unindex takes sessions out of the search.
func (s *Store) DeleteExpired(ctx context.Context, scope string, unindex Unindex) error {
	if more, err := s.deleteBatch(ctx, scope, unindex); err != nil || !more {
		return err
	}
	return s.Store.Queue.Ring(ctx, store.Doorbell{Agent: s.Agent, Kind: store.ExpiryBell, Subject: scope})
}

func (s *Store) deleteBatch(ctx context.Context, scope string, unindex Unindex) (more bool, _ error) {
	query := store.Query{Partition: store.Partition(s.Agent, ExpiryKind, scope), To: time.Now().UTC().Format(time.RFC3339) + "0", Limit: expiryBatch}
	items, err := s.Store.Table.Query(ctx, query)
	if err != nil {
		return false, err
	}
	due, searchable := make([]expiry, len(items)), []string{}
	for i, item := range items {
		if due[i], err = store.Decode[expiry](item.Data); err != nil {
			return false, err
		}
		if due[i].Session, err = s.retire(ctx, scope, due[i]); err != nil {
			return false, err
		}
		if due[i].Session != "" && !due[i].Shared {
			searchable = append(searchable, due[i].Session)
		}
	}
	if len(searchable) > 0 {
		if err := unindex(ctx, scope, searchable); err != nil {
			return false, err
		}
	}
	if slices.ContainsFunc(due, func(e expiry) bool { return e.Retain }) {
		if more, err = s.holdToRetention(ctx, scope); err != nil {
			return false, err
		}
	}
	for i, e := range due {
		if err := s.erase(ctx, scope, e); err != nil {
			return false, err
		}
		if err := s.Store.Table.Commit(ctx, store.Delete(items[i].Key)); err != nil {
			return false, err
		}
	}
	return more || len(items) == expiryBatch, nil
}

// retire takes a session off its list and returns its id, unless a person has resumed it and so made it theirs.
func (s *Store) retire(ctx context.Context, scope string, e expiry) (doomed string, _ error) {
	if e.Session == "" {
		return "", nil
	}
	err := store.Retry(ctx, func() error {
		session, writes, err := s.Release(ctx, scope, e.Session)
		switch doomed = e.Session; {
		case errors.Is(err, ErrNoSession):
			return nil
		case errors.Is(err, ErrSessionBusy), err == nil && session.Conversation != e.Conversation:
			doomed = ""
			return nil
		case err != nil:
			return err
		}
		writes[len(writes)-1].Op = store.OpDelete
		return s.Store.Table.Commit(ctx, writes...)
	})
	return doomed, err
}

func (s *Store) inAgent(key store.Key) store.Key {
	return store.Key{Partition: s.Agent + "/" + key.Partition, Sort: key.Sort}
}

func (s *Store) eraseFolder(ctx context.Context, scope string, e expiry) error {
	if e.Owner != (store.Key{}) {
		_, err := s.Store.Table.Get(ctx, s.inAgent(e.Owner))
		if err == nil {
			return s.Store.Table.Commit(ctx, s.owe(scope, ownerCheckEvery, e))
		}
		if errors.Is(err, store.ErrNotFound) {
			err = s.Store.Table.Commit(ctx, store.Delete(s.inAgent(e.Item)))
		}
		if err != nil {
			return err
		}
	}
	return s.deleteBlobs(ctx, s.Agent+"/"+e.Folder+"/")
}

func (s *Store) erase(ctx context.Context, scope string, e expiry) error {
	if e.Folder != "" {
		return s.eraseFolder(ctx, scope, e)
	}
	if e.Session != "" {
		if err := errors.Join(s.deleteJournal(ctx, e.Session), s.deleteBlobs(ctx, s.SessionBlobs(e.Session))); err != nil {
			return err
		}
	}
	if e.Shared || e.Conversation == "" {
		return nil
	}
	c, err := s.query(ctx, e.Conversation)
	if err != nil || c.Turn != nil || len(c.Inbox)+len(c.Outbox) > 0 || c.Session.ID != "" && c.Session.ID != e.Session {
		return err
	}
	if err := s.deleteBlobs(ctx, s.Agent+"/conversations/"+c.ID+"/"); err != nil || c.version == 0 {
		return err
	}
	return s.Store.Table.Commit(ctx, store.Delete(s.HeadKey(c.ID)).IfVersion(c.version))
}

// deleteJournal deletes each entry by itself, since a transaction would cost double.
func (s *Store) deleteJournal(ctx context.Context, session string) error {
	items, err := s.Store.Table.Query(ctx, store.Query{Partition: s.JournalPartition(session)})
	var group errgroup.Group
	group.SetLimit(8)
	for _, item := range items {
		group.Go(func() error { return s.Store.Table.Commit(ctx, store.Delete(item.Key)) })
	}
	return errors.Join(err, group.Wait())
}

// deleteBlobs leaves old versions to expire, since no function may purge them.
func (s *Store) deleteBlobs(ctx context.Context, prefix string) error {
	blobs, err := s.Store.Blobs.List(ctx, prefix)
	for _, blob := range blobs {
		err = errors.Join(err, s.Store.Blobs.Delete(ctx, blob.Name))
	}
	return err
}
