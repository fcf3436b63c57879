package conversation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"talaria/shared/store"
)

// ErrStale means that another worker has changed the conversation since it was loaded.
var ErrStale = errors.New("another worker has moved the conversation on")

// Conversation is one worker's copy of a conversation. Its methods change the
// copy at once and stage the matching writes, which Commit then applies together.
type Conversation struct {
	ID string
	Head
	// Inbox and Outbox are oldest first.
	Inbox  []Input
	Outbox []Reply
	// Preview is the message that shows the running turn, if one was sent.
	Preview Preview
	// Lease, unless zero, is how long other workers leave alone a reply that this copy is sending.
	Lease time.Duration

	store   *Store
	version int64
	context *Context
	staged  staged
	// missed holds the marks of the chats that Missed reports.
	missed []store.Key
}

// Load reads a conversation's head, inbox and outbox with one query. An unknown id is an empty conversation.
func (s *Store) Load(ctx context.Context, id string) (*Conversation, error) {
	c, err := s.query(ctx, id)
	if err != nil {
		return nil, err
	}
	for i, input := range c.Inbox {
		if c.Inbox[i].Text, err = s.unspill(ctx, input.Text, input.Overflow); err != nil {
			return nil, err
		}
	}
	for i, reply := range c.Outbox {
		if c.Outbox[i].Text, err = s.unspill(ctx, reply.Text, reply.Overflow); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (s *Store) query(ctx context.Context, id string) (*Conversation, error) {
	items, err := s.Store.Table.Query(ctx, store.Query{Partition: s.HeadKey(id).Partition})
	if err != nil {
		return nil, fmt.Errorf("load conversation %s: %w", id, err)
	}
	c := &Conversation{ID: id, store: s}
	for _, item := range items {
		if err := c.decode(item); err != nil {
			return nil, fmt.Errorf("load conversation %s: %w", id, err)
		}
	}
	return c, nil
}

func (c *Conversation) decode(item store.Item) (err error) {
	switch {
	case item.Sort == headSort:
		c.Head, err = store.Decode[Head](item.Data)
		c.version = item.Version
	case item.Sort == previewSort:
		c.Preview, err = store.Decode[Preview](item.Data)
	case strings.HasPrefix(item.Sort, missedPrefix):
		c.missed = append(c.missed, item.Key)
	case strings.HasPrefix(item.Sort, inboxPrefix):
		var input Input
		input, err = store.Decode[Input](item.Data)
		c.Inbox = append(c.Inbox, input)
	case strings.HasPrefix(item.Sort, outboxPrefix):
		var reply Reply
		reply, err = store.Decode[Reply](item.Data)
		reply.version = item.Version
		c.Outbox = append(c.Outbox, reply)
	}
	return err
}

// Refresh adds newly arrived items to the inbox, or returns ErrStale.
func (c *Conversation) Refresh(ctx context.Context) error {
	now, err := c.store.query(ctx, c.ID)
	if err != nil {
		return err
	}
	if now.version != c.version {
		return ErrStale
	}
	for _, input := range now.Inbox {
		if _, staged := c.staged.inbox[input.ID]; staged || c.inboxIndex(input.ID) >= 0 {
			continue
		}
		if input.Text, err = c.store.unspill(ctx, input.Text, input.Overflow); err != nil {
			return err
		}
		c.Inbox = append(c.Inbox, input)
	}
	slices.SortStableFunc(c.Inbox, func(a, b Input) int { return a.Received.Compare(b.Received) })
	return nil
}

func (c *Conversation) inboxIndex(id string) int {
	return slices.IndexFunc(c.Inbox, func(input Input) bool { return input.ID == id })
}

// Find returns the inbox item with an id.
func (c *Conversation) Find(id string) (Input, bool) {
	if i := c.inboxIndex(id); i >= 0 {
		return c.Inbox[i], true
	}
	return Input{}, false
}

// Consume removes an item from the inbox. The commit fails unless it is still there.
func (c *Conversation) Consume(id string) {
	i := c.inboxIndex(id)
	if i < 0 {
		return
	}
	c.touch(c.Inbox[i])
	if c.Inbox[i].Held {
		c.Held--
	}
	c.Inbox = slices.Delete(c.Inbox, i, i+1)
}

// Hold rewrites an inbox item as one that waits its turn, and so is no longer overdue.
func (c *Conversation) Hold(input Input) {
	i := c.inboxIndex(input.ID)
	c.touch(c.Inbox[i])
	if !c.Inbox[i].Held {
		c.Held++
	}
	input.Held = true
	c.Inbox[i] = input
}

// touch remembers how an item was stored, for the condition on changing it.
func (c *Conversation) touch(stored Input) {
	if c.staged.inbox == nil {
		c.staged.inbox = map[string]Input{}
	}
	if _, ok := c.staged.inbox[stored.ID]; !ok {
		c.staged.inbox[stored.ID] = stored
	}
}

// Context returns what the model sees of the current session, reading it on first use.
func (c *Conversation) Context(ctx context.Context) (*Context, error) {
	if c.context != nil {
		return c.context, nil
	}
	stored := c.Session
	var unsaved []Entry
	for _, staged := range c.staged.entries {
		if staged.session == stored.ID {
			unsaved = append(unsaved, staged.Entry)
			stored.Length--
		}
	}
	read, err := c.store.ReadContext(ctx, stored)
	if err != nil {
		return nil, err
	}
	for _, entry := range unsaved {
		read.apply(entry)
	}
	c.context = read
	return read, nil
}

// Read returns the context's entries if they have been read already, and otherwise nil.
func (c *Conversation) Read() []Entry {
	if c.context == nil {
		return nil
	}
	return slices.Clip(c.context.Entries)
}

// Append adds an entry to the current session and returns its place.
func (c *Conversation) Append(entry Entry) int64 {
	entry.Seq, entry.Time = c.Session.Length, time.Now().UTC()
	if c.Turn != nil {
		entry.Turn = c.Turn.Input.ID
	}
	c.Session.Length++
	c.Session.Updated = entry.Time
	if entry.Epoch != nil {
		c.Session.Epoch = entry.Seq
	}
	if entry.Epoch != nil || entry.Rewind != nil {
		c.Session.Tokens, c.Session.Measured = 0, 0
	}
	if c.Session.Taint == "" {
		c.Session.Taint = entry.Taint
	}
	if c.Turn != nil && c.Turn.Taint == "" {
		c.Turn.Taint = entry.Taint
	}
	if c.context != nil {
		c.context.apply(entry)
	}
	c.staged.entries = append(c.staged.entries, stagedEntry{c.Session.ID, entry})
	return entry.Seq
}

// Switch makes another session the current one.
func (c *Conversation) Switch(session Session) {
	if c.Session.Length > 0 {
		c.Write(c.store.ListSession(c.Session))
	}
	session.Conversation = c.ID
	c.Session, c.context = session, nil
}

// Resume switches to an earlier session of the scope, taking it from any other conversation.
func (c *Conversation) Resume(ctx context.Context, scope, id string) error {
	if id == c.Session.ID {
		return nil
	}
	session, writes, err := c.store.Release(ctx, scope, id)
	if err != nil {
		return err
	}
	c.Switch(session)
	last := len(writes) - 1
	c.Write(writes[:last]...)
	c.Write(c.store.ListSession(c.Session).IfVersion(writes[last].Version))
	return nil
}

// Write adds writes to the next commit. A later write to a key replaces an earlier one, but keeps its condition.
func (c *Conversation) Write(writes ...store.Write) {
	for _, write := range writes {
		i := slices.IndexFunc(c.staged.writes, func(w store.Write) bool { return w.Item.Key == write.Item.Key })
		if i < 0 {
			c.staged.writes = append(c.staged.writes, write)
			continue
		}
		write.If, write.Version = c.staged.writes[i].If, c.staged.writes[i].Version
		c.staged.writes[i] = write
	}
}

// Scene describes the conversation to whatever acts on an input. It shares nothing that a commit changes.
func (c *Conversation) Scene(input Input) Scene {
	scene := Scene{Conversation: c.ID, Session: c.Session, Choices: maps.Clone(c.Choices), Input: input}
	scene.Session.Notes = maps.Clone(c.Session.Notes)
	if c.Turn != nil {
		scene.Taint = c.Turn.Taint
	}
	return scene
}
