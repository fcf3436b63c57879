// Package conversation owns the records of conversations and sessions.
//
// A conversation is one partition: its head, inbox and outbox, read with one
// query. A session is an append-only journal. Every change to either is one
// commit, conditional on the head's version, so a stale worker can harm nothing.
package conversation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talaria/shared/store"
)

// RecordKind is the part of a partition name that marks a conversation.
const RecordKind = "conversation"

const (
	headSort     = "head"
	previewSort  = "preview"
	missedPrefix = "missed/"
	inboxPrefix  = "in/"
	outboxPrefix = "out/"
)

// Store reads and writes one agent's conversations.
type Store struct {
	Agent string
	Store store.Store
	// Contexts, unless nil, spares reading again the entries that this process has seen.
	Contexts *ContextCache
	// Retention, unless zero, is how long a session is kept after its last message.
	Retention time.Duration
}

func (s *Store) key(id, sort string) store.Key {
	return store.Key{Partition: store.Partition(s.Agent, RecordKind, id), Sort: sort}
}

// HeadKey names a conversation's head, for timers.
func (s *Store) HeadKey(id string) store.Key { return s.key(id, headSort) }

func (s *Store) inboxKey(id string, input Input) store.Key {
	return s.key(id, fmt.Sprintf("%s%020d-%s", inboxPrefix, input.Received.UnixNano(), Digest(input.ID)))
}

// FitsInline reports whether a text can be posted with no blob, as the scheduler must: its role cannot write one.
func FitsInline(text string) bool { return len(store.Encode(text)) <= inlineBytes }

// spillName goes by content, so that a stale writer changes nothing, and by the item that holds it, so that it can go with that.
func (s *Store) spillName(holder store.Key, id, text string) string {
	return s.Agent + "/conversations/" + id + "/" + Digest(holder.Sort+"/"+text)
}

// discard removes the blob of an item that is gone. If that fails, the blob is only left over.
func (s *Store) discard(ctx context.Context, blob string) {
	if blob != "" {
		_ = s.Store.Blobs.Delete(ctx, blob)
	}
}

// spill moves a large text to a blob.
func (s *Store) spill(ctx context.Context, holder store.Key, id, text string) (inline, blob string, err error) {
	if FitsInline(text) {
		return text, "", nil
	}
	blob = s.spillName(holder, id, text)
	if _, err := s.Store.Blobs.Put(ctx, blob, []byte(text), store.BlobCondition{}); err != nil {
		return "", "", fmt.Errorf("store a long message: %w", err)
	}
	return "", blob, nil
}

// unspill undoes spill. A blob that someone deleted must not block the conversation for good.
func (s *Store) unspill(ctx context.Context, inline, name string) (string, error) {
	if name == "" {
		return inline, nil
	}
	blob, err := s.Store.Blobs.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return missingText, nil
	}
	if err != nil {
		return "", fmt.Errorf("read a long message: %w", err)
	}
	return string(blob.Data), nil
}

const missingText = "[A long message was here, but it has been deleted from storage.]"
