package conversation

import (
	"context"
	"errors"
	"slices"
)

// Source names the context of another session that an epoch starts with. A review starts with the whole
// of its session's, every few turns, so copies would take many times the room of the sessions themselves.
type Source struct {
	Session string `json:"session"`
	Epoch   int64  `json:"epoch"`
	Length  int64  `json:"length"`
	// Exact means that the prefix and the reasoning are the source's too.
	Exact bool `json:"exact,omitempty"`
}

// SourceOf names a session's context as it stands.
func SourceOf(session Session, exact bool) *Source {
	return &Source{Session: session.ID, Epoch: session.Epoch, Length: session.Length, Exact: exact}
}

// Forked numbers another session's entries below zero, which tells them from a session's own.
func Forked(entries []Entry) []Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Seq = int64(i - len(entries))
	}
	return entries
}

// stored leaves out what the epoch has from its source.
func (e *Epoch) stored() *Epoch {
	if e == nil || e.From == nil {
		return e
	}
	own := *e
	if own.Carried = slices.DeleteFunc(slices.Clone(e.Carried), func(entry Entry) bool { return entry.Seq < 0 }); e.From.Exact {
		own.Prefix = Prefix{}
	}
	return &own
}

// restore undoes stored. A source that has been deleted adds nothing.
func (s *Store) restore(ctx context.Context, e *Epoch) error {
	if e == nil || e.From == nil {
		return nil
	}
	source, err := s.ReadContext(ctx, Session{ID: e.From.Session, Epoch: e.From.Epoch, Length: e.From.Length})
	if errors.Is(err, ErrShortJournal) {
		return nil
	}
	if err != nil {
		return err
	}
	forked := Forked(source.Entries)
	if e.From.Exact {
		e.Prefix = source.Prefix
	} else {
		for i := range forked {
			message := *forked[i].Message
			message.Replay, forked[i].Message = nil, &message
		}
	}
	e.Carried = append(forked, e.Carried...)
	return nil
}
