package conversation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"talaria/shared/store"
)

const (
	// Longer than any platform retries for.
	dedupLifetime = 8 * 24 * time.Hour
	// Larger values go to a blob, written before the item that points to it.
	inlineBytes = 100_000
)

// ErrTooLong means that an input's text is over MaxInputBytes.
var ErrTooLong = fmt.Errorf("a message may have %d bytes", MaxInputBytes)

// Accept stores an input once, however often it is offered, and rings for a
// worker. After a nil error the input will be answered. After any other, offer it again.
func (s *Store) Accept(ctx context.Context, id string, input Input) error {
	post, err := s.Post(ctx, id, input)
	if err != nil {
		return err
	}
	seen := store.Item{
		Key:     store.Key{Partition: store.Partition(s.Agent, "seen", Digest(input.ID)), Sort: "seen"},
		Expires: time.Now().Add(dedupLifetime),
	}
	err = s.Store.Table.Commit(ctx, store.Put(seen).IfAbsent(), post)
	if err != nil && !errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("store the message: %w", err)
	}
	// A duplicate rings too: the first ring may be what failed.
	return s.RingFor(ctx, Letter{id, input})
}

// Post returns the write that puts an input in an inbox, for a caller whose
// own commit keeps it from happening twice. Ring after that commit.
func (s *Store) Post(ctx context.Context, id string, input Input) (store.Write, error) {
	if len(input.Text) > MaxInputBytes {
		return store.Write{}, ErrTooLong
	}
	if input.Received.IsZero() {
		input.Received = time.Now()
	}
	input.Text = strings.ToValidUTF8(input.Text, "\uFFFD")
	item, err := s.inboxItem(ctx, id, input)
	return store.Put(item), err
}

// Ring asks a worker to look at a conversation.
func (s *Store) Ring(ctx context.Context, id string) error {
	return s.RingFor(ctx, Letter{Conversation: id})
}

// RingFor rings for a letter that has been posted, as an errand if it is one.
func (s *Store) RingFor(ctx context.Context, letter Letter) error {
	if err := s.Store.Queue.Ring(ctx, store.Doorbell{Agent: s.Agent, Conversation: letter.Conversation, Errand: letter.Input.Errand()}); err != nil {
		return fmt.Errorf("ring the queue: %w", err)
	}
	return nil
}

func (s *Store) inboxItem(ctx context.Context, id string, input Input) (_ store.Item, err error) {
	if input.Text, input.Overflow, err = s.spill(ctx, s.inboxKey(id, input), id, input.Text); err != nil {
		return store.Item{}, err
	}
	item := store.Item{Key: s.inboxKey(id, input), Version: input.version(), Data: store.Encode(input)}
	if !input.Held {
		item.Due = input.Received
	}
	return item, nil
}

// version lets a commit check that an item is still there, and held or not as it was read.
func (i Input) version() int64 {
	if i.Held {
		return 2
	}
	return 1
}

// Digest is a short, stable name for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Tell sends a notice to the chat in which a scope last talked, if it has one.
func (s *Store) Tell(ctx context.Context, scope, id, text string) error {
	chat, err := s.Load(ctx, scope)
	if err != nil || chat.LastFrom.Platform == "" {
		return err
	}
	return s.Accept(ctx, scope, Input{ID: id, Kind: Notice, Text: text, From: chat.LastFrom})
}
