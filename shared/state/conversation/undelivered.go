package conversation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/store"
)

const (
	undeliveredLifetime = 30 * 24 * time.Hour
	// UndeliveredKind is the part of a partition name that marks replies that were given up on.
	UndeliveredKind = "undelivered"
	// resendAtOnce keeps the replies that are sent again within one commit.
	resendAtOnce = 5
)

// Undelivered records a reply that was given up on.
type Undelivered struct {
	Conversation string            `json:"conversation"`
	Time         time.Time         `json:"time"`
	To           messaging.Address `json:"to"`
	Problem      string            `json:"problem"`
	Excerpt      string            `json:"excerpt"`
	// Content is what it takes to send it again.
	Content Reply `json:"content,omitzero"`

	key store.Key
}

// missedKey names the mark that a chat has yet to be told of a reply that was given up on.
// It is in the conversation's own partition, so that knowing of it costs no read.
func (s *Store) missedKey(id string, chat messaging.Address) store.Key {
	return s.key(id, missedPrefix+Digest(chat.Platform+"/"+chat.Chat))
}

func (c *Conversation) noteMissed(key store.Key, missed bool) {
	if key.Partition != c.store.HeadKey(c.ID).Partition {
		return
	}
	if c.missed = slices.DeleteFunc(c.missed, func(k store.Key) bool { return k == key }); missed {
		c.missed = append(c.missed, key)
	}
}

// Missed reports whether a chat has yet to be told that a reply may not have reached it.
func (c *Conversation) Missed(chat messaging.Address) bool {
	return len(c.missed) > 0 && slices.Contains(c.missed, c.store.missedKey(c.ID, chat))
}

// recordFate returns the writes that keep a reply that was given up on, or that note that its chat has been warned.
func (c *Conversation) recordFate(ctx context.Context, reply Reply) (_ []store.Write, err error) {
	s, id := c.store, c.ID
	if reply.Problem == "" && reply.Warns {
		return []store.Write{store.Delete(s.missedKey(id, reply.To))}, nil
	}
	if reply.Problem == "" {
		return nil, nil
	}
	// A subagent's question is missed in its parent's conversation, which is where the person writes.
	if c.Turn != nil {
		id = cmp.Or(c.Turn.Input.Profile.Parent, id)
	}
	content := Reply{Kind: reply.Kind, Buttons: reply.Buttons, Files: reply.Files}
	key := store.Key{Partition: store.Partition(s.Agent, UndeliveredKind), Sort: fmt.Sprintf("%s/%012d-%.8s", Digest(id), reply.Seq, Digest(c.ID))}
	if content.Text, content.Overflow, err = s.spill(ctx, key, id, reply.Text); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	record := store.Item{
		Key:     key,
		Data:    store.Encode(Undelivered{Conversation: id, Time: now, To: reply.To, Problem: reply.Problem, Excerpt: Title(reply.Text), Content: content}),
		Expires: now.Add(undeliveredLifetime),
	}
	return []store.Write{store.Put(record), store.Put(store.Item{Key: s.missedKey(id, reply.To), Expires: record.Expires})}, nil
}

// Undelivered lists the last month's failed replies of one conversation, or of all if id is empty, oldest first.
func (s *Store) Undelivered(ctx context.Context, id string) ([]Undelivered, error) {
	query := store.Query{Partition: store.Partition(s.Agent, UndeliveredKind)}
	if id != "" {
		query.Prefix = Digest(id) + "/"
	}
	items, err := s.Store.Table.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	records := make([]Undelivered, len(items))
	for i, item := range items {
		if records[i], err = store.Decode[Undelivered](item.Data); err != nil {
			return nil, err
		}
		records[i].key = item.Key
	}
	slices.SortStableFunc(records, func(a, b Undelivered) int { return a.Time.Compare(b.Time) })
	return records, nil
}

// Resend stages the latest replies that were given up on for a chat, which need not be the one that missed them.
func (c *Conversation) Resend(ctx context.Context, to messaging.Address) (staged, left int, err error) {
	records, err := c.store.Undelivered(ctx, c.ID)
	if err != nil {
		return 0, 0, err
	}
	left = max(len(records)-resendAtOnce, 0)
	records = records[left:]
	for i, record := range records {
		if records[i].Content.Text, err = c.store.unspill(ctx, record.Content.Text, record.Content.Overflow); err != nil {
			return 0, 0, err
		}
	}
	for _, record := range records {
		reply := record.Content
		reply.To, reply.Kind = to, messaging.Notice
		reply.Text = strings.TrimSpace(fmt.Sprintf("Sent again, from %s:\n\n%s", record.Time.Format("2 Jan 15:04 UTC"), cmp.Or(reply.Text, record.Excerpt)))
		c.Say(reply)
		mark := c.store.missedKey(c.ID, record.To)
		c.Write(store.Delete(record.key), store.Delete(mark))
		c.noteMissed(mark, false)
	}
	return len(records), left, nil
}
