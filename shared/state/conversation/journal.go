package conversation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"talaria/shared/model"
	"talaria/shared/store"
)

// Entry is one line of a journal: a message, the start of an epoch, or a rewind.
type Entry struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Turn is the id of the input that started the turn.
	Turn string `json:"turn,omitempty"`

	Message *model.Message `json:"message,omitempty"`
	// Preface goes to the model ahead of the message's text: the time, the speaker, recalled context.
	Preface string `json:"preface,omitempty"`
	// Person wrote this user message. It is empty for what Talaria itself tells the model.
	Person string `json:"person,omitempty"`
	// Speaker is that person's name, in a group.
	Speaker string `json:"speaker,omitempty"`
	// Own is what Person wrote themselves, if outside content came along with it and so the entry has a Taint.
	Own string `json:"own,omitempty"`
	// Opens marks the message that starts a turn.
	Opens bool `json:"opens,omitempty"`
	// Summary marks a message that stands for earlier ones.
	Summary bool   `json:"summary,omitempty"`
	Taint   string `json:"taint,omitempty"`
	// Tool made this result; Model made this answer.
	Tool   string      `json:"tool,omitempty"`
	Model  string      `json:"model,omitempty"`
	Usage  model.Usage `json:"usage,omitzero"`
	Millis int64       `json:"millis,omitempty"`

	Epoch *Epoch `json:"epoch,omitempty"`
	// Rewind takes the messages from that place on out of the context.
	Rewind *int64 `json:"rewind,omitempty"`
	// Overflow names the blob that holds the entry when it is large.
	Overflow string `json:"overflow,omitempty"`
}

// Prefix is the part of a request that stays byte-identical throughout an epoch.
type Prefix struct {
	Model  string           `json:"model"`
	System []string         `json:"system"`
	Tools  []model.ToolSpec `json:"tools,omitempty"`
}

// Epoch starts the context afresh. It carries what survives of the one before,
// so that a worker never reads further back than the last epoch.
type Epoch struct {
	Prefix
	Reason  string  `json:"reason"`
	Carried []Entry `json:"carried,omitempty"`
	// From, if set, is where the Forked entries among those are read from, since they are not stored again.
	From *Source `json:"from,omitempty"`
}

// ErrShortJournal means that fewer entries were read than the head counts.
var ErrShortJournal = errors.New("the journal is shorter than its head says")

// JournalPartition names the partition of a session's entries.
func (s *Store) JournalPartition(session string) string {
	return store.Partition(s.Agent, "journal", session)
}

// SessionBlobs is the prefix of a session's blobs.
func (s *Store) SessionBlobs(session string) string { return s.Agent + "/sessions/" + session + "/" }

func entrySort(seq int64) string { return fmt.Sprintf("%010d", seq) }

// EntryWrite returns the write that appends an entry, having stored it as a blob if it is large.
func (s *Store) EntryWrite(ctx context.Context, session string, entry Entry) (store.Write, error) {
	entry.Epoch = entry.Epoch.stored()
	data := store.Encode(entry)
	if len(data) > inlineBytes {
		name := s.SessionBlobs(session) + "entry-" + Digest(string(data))
		if _, err := s.Store.Blobs.Put(ctx, name, data, store.BlobCondition{}); err != nil {
			return store.Write{}, fmt.Errorf("store a large journal entry: %w", err)
		}
		stub := Entry{Seq: entry.Seq, Time: entry.Time, Overflow: name}
		if entry.Message != nil {
			stub.Message = &model.Message{Role: entry.Message.Role, CallID: entry.Message.CallID, Text: missingText}
		}
		data = store.Encode(stub)
	}
	key := store.Key{Partition: s.JournalPartition(session), Sort: entrySort(entry.Seq)}
	return store.Put(store.Item{Key: key, Data: data}), nil
}

// Entries reads a session's journal from a place to the length that the session records.
func (s *Store) Entries(ctx context.Context, session Session, from int64) ([]Entry, error) {
	return s.entries(ctx, session, from, false)
}

// Surviving is Entries less any that damage has cost, so that one session cannot stop what reads them all.
// In a session that has just changed, a gap may be a commit that is half seen, and is still an error.
func (s *Store) Surviving(ctx context.Context, session Session, from int64) ([]Entry, error) {
	return s.entries(ctx, session, from, time.Since(session.Updated) > 15*time.Minute)
}

func (s *Store) entries(ctx context.Context, session Session, from int64, allowGaps bool) ([]Entry, error) {
	if from >= session.Length {
		return nil, nil
	}
	query := store.Query{Partition: s.JournalPartition(session.ID), From: entrySort(from), To: entrySort(session.Length - 1)}
	entries, err := store.List[Entry](ctx, s.Store.Table, query)
	if err != nil {
		return nil, fmt.Errorf("read session %s: %w", session.ID, err)
	}
	if int64(len(entries)) != session.Length-from && !allowGaps {
		return nil, fmt.Errorf("read session %s: %w", session.ID, ErrShortJournal)
	}
	var group errgroup.Group
	group.SetLimit(8)
	for i := range entries {
		if entries[i].Overflow != "" {
			group.Go(func() error { return s.fetchEntry(ctx, &entries[i]) })
		}
	}
	return entries, group.Wait()
}

func (s *Store) fetchEntry(ctx context.Context, entry *Entry) error {
	blob, err := s.Store.Blobs.Get(ctx, entry.Overflow)
	if errors.Is(err, store.ErrNotFound) {
		return nil // The stub says that it is missing.
	}
	if err != nil {
		return fmt.Errorf("read a large journal entry: %w", err)
	}
	*entry, err = store.Decode[Entry](blob.Data)
	return err
}

// Transcript reads all of a session's original messages, less those that were undone.
func (s *Store) Transcript(ctx context.Context, session Session) ([]Entry, error) {
	entries, err := s.Surviving(ctx, session, 0)
	if err != nil {
		return nil, err
	}
	var whole Context
	for _, entry := range entries {
		if entry.Epoch == nil {
			whole.apply(entry)
		}
	}
	return whole.Entries, nil
}
