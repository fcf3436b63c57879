package conversation

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/model"
	"talaria/shared/store/inmemory"
)

func newStore() *Store { return &Store{Agent: "main", Store: inmemory.New().Store} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, s *Store) *Conversation {
	t.Helper()
	c, err := s.Load(t.Context(), "chat")
	must(t, err)
	return c
}

func TestWhatAnInboxKeepsOfAText(t *testing.T) {
	for name, tc := range map[string]struct {
		text, want string
		err        error
	}{
		"nothing":                   {},
		"bytes that are no UTF-8":   {text: "caf\xe9", want: "caf\uFFFD"},
		"the longest":               {text: strings.Repeat("x", MaxInputBytes), want: strings.Repeat("x", MaxInputBytes)},
		"short, but long once JSON": {text: strings.Repeat("\x01", 90_000), want: strings.Repeat("\x01", 90_000)},
		"one byte more":             {text: strings.Repeat("x", MaxInputBytes+1), err: ErrTooLong},
	} {
		s := newStore()
		for range 2 { // A second delivery changes nothing.
			if err := s.Accept(t.Context(), "chat", Input{ID: "1", Text: tc.text, Received: time.Unix(1, 0)}); !errors.Is(err, tc.err) {
				t.Fatalf("%s: %v, want %v", name, err, tc.err)
			}
		}
		c := load(t, s)
		if tc.err == nil && (len(c.Inbox) != 1 || c.Inbox[0].Text != tc.want) || tc.err != nil && len(c.Inbox) > 0 {
			t.Errorf("%s: the inbox has %d items", name, len(c.Inbox))
		}
		c.Consume("1")
		must(t, c.Commit(t.Context()))
		if blobs, _ := s.Store.Blobs.List(t.Context(), "main/"); len(blobs) > 0 {
			t.Errorf("%s: %v is left over", name, blobs)
		}
	}
}

func TestTheSlowerOfTwoWorkersChangesNothing(t *testing.T) {
	s := newStore()
	must(t, s.Accept(t.Context(), "chat", Input{ID: "1"}))
	quick, slow := load(t, s), load(t, s)
	quick.Hold(quick.Inbox[0])
	must(t, quick.Commit(t.Context()))
	slow.Consume("1")
	slow.Say(Reply{To: messaging.Address{Platform: "test"}, Text: "late"})
	refreshed, committed := slow.Refresh(t.Context()), slow.Commit(t.Context())
	if now := load(t, s); !errors.Is(refreshed, ErrStale) || !errors.Is(committed, ErrStale) || now.Held != 1 || len(now.Inbox) != 1 || len(now.Outbox) > 0 {
		t.Errorf("Refresh gave %v and Commit %v, leaving %+v", refreshed, committed, now)
	}
}

func TestWhatTheModelSeesAndWhatTheTranscriptKeeps(t *testing.T) {
	said := func(text string) Entry { return Entry{Message: &model.Message{Role: model.User, Text: text}} }
	rewind := func(to int64) Entry { return Entry{Rewind: &to} }
	epoch := func(carried ...Entry) Entry { return Entry{Epoch: &Epoch{Carried: carried}} }
	initials := func(entries []Entry) (all string) {
		for _, entry := range entries {
			all += entry.Message.Text[:1]
		}
		return all
	}
	for name, tc := range map[string]struct {
		entries             []Entry
		context, transcript string
	}{
		"an empty session":         {nil, "", ""},
		"a rewind":                 {[]Entry{said("a"), said("b"), rewind(1), said("c")}, "ac", "ac"},
		"a rewind to the start":    {[]Entry{said("a"), rewind(0)}, "", ""},
		"a summary":                {[]Entry{said("a"), said("b"), epoch(said("S")), said("c")}, "Sc", "abc"},
		"an entry kept as a blob":  {[]Entry{said(strings.Repeat("x", 2*inlineBytes)), said("b")}, "xb", "xb"},
		"a rewind behind an epoch": {[]Entry{said("a"), epoch(said("a")), rewind(0), said("b")}, "b", "b"},
	} {
		s := newStore()
		c := load(t, s)
		c.Switch(NewSession(Profile{Scope: "person:ada"}, time.Now()))
		for _, entry := range tc.entries {
			c.Append(entry)
		}
		must(t, c.Commit(t.Context()))
		seen, err := load(t, s).Context(t.Context())
		must(t, err)
		kept, err := s.Transcript(t.Context(), c.Session)
		must(t, err)
		if initials(seen.Entries) != tc.context || initials(kept) != tc.transcript {
			t.Errorf("%s: the model sees %q and the transcript has %q", name, initials(seen.Entries), initials(kept))
		}
		if c.Session.Length++; tc.entries != nil {
			if _, err := s.ReadContext(t.Context(), c.Session); !errors.Is(err, ErrShortJournal) {
				t.Errorf("%s: a journal shorter than its head gave %v", name, err)
			}
		}
	}
}

func TestWhereAMessageBelongs(t *testing.T) {
	for _, tc := range []struct {
		from      messaging.Address
		id, scope string
	}{
		{messaging.Address{Platform: "slack", Chat: "D1", Thread: "7"}, "person:ada", "person:ada"},
		{messaging.Address{Platform: "email", Thread: "a/b", Apart: true}, "person:ada:email:a%2Fb", "person:ada"},
		{messaging.Address{Platform: "matrix", Chat: "!a:b/c", Group: true}, "group:matrix:%21a%3Ab%2Fc", "group:matrix:%21a%3Ab%2Fc"},
		{messaging.Address{Platform: "slack", Chat: "C1", Thread: "7", Group: true}, "group:slack:C1:7", "group:slack:C1"},
	} {
		if id, profile := Place(Sender{Person: "ada"}, tc.from); id != tc.id || profile.Scope != tc.scope {
			t.Errorf("%+v goes to %s in %s, want %s in %s", tc.from, id, profile.Scope, tc.id, tc.scope)
		}
	}
}

func TestFindingASessionByAPartOfItsName(t *testing.T) {
	s := newStore()
	for id, title := range map[string]string{"s1": "Trip", "s2": "Trip #2", "s3": "Tax"} {
		must(t, s.Store.Table.Commit(t.Context(), s.ListSession(Session{ID: id, Title: title, Scope: "person:ada"})))
	}
	must(t, s.Store.Table.Commit(t.Context(), s.ListSession(Session{ID: "s4", Title: "Secret", Scope: "person:bo"})))
	for name, want := range map[string]string{" TRIP ": "s1", "#2": "s2", "s3": "s3", "tri": "fits 2 sessions", "secret": "no such session", "s4": "no such session"} {
		if session, err := s.FindSession(t.Context(), "person:ada", name); !strings.Contains(fmt.Sprint(session.ID, err), want) {
			t.Errorf("%q finds %q, %v; want %s", name, session.ID, err, want)
		}
	}
}
