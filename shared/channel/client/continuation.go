package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	// bookmarkLifetime is how long a client may leave a conversation and still continue it with its history alone.
	bookmarkLifetime = 90 * 24 * time.Hour
	// A claim has to last only until its turn has moved the session on.
	claimLifetime = 24 * time.Hour
)

// Place is where a run left its conversation.
type Place struct {
	Conversation string `json:"conversation"`
	Label        string `json:"label"`
	Session      string `json:"session"`
	Length       int64  `json:"length"`
}

// PlaceAfter is the place at the end of a run.
func PlaceAfter(run Run, state State) Place {
	return Place{Conversation: run.Conversation, Label: run.Label, Session: state.Session.ID, Length: state.Session.Length}
}

// Bookmark files a place under the digest of the messages that the client now holds.
func (c Client) Bookmark(ctx context.Context, messages string, place Place) error {
	item := store.Item{Key: c.runKey("after/" + messages), Data: store.Encode(place), Expires: time.Now().Add(bookmarkLifetime)}
	return c.Conversations.Store.Table.Commit(ctx, store.Put(item))
}

// ContinueHistory is Continue from the place that has been filed under a digest, if any has.
func (c Client) ContinueHistory(ctx context.Context, messages string, request *Request) error {
	key := c.runKey("after/" + messages)
	place, _, err := store.Load[Place](ctx, c.Conversations.Store.Table, key)
	if err == nil {
		_, err = c.Continue(ctx, place, request, store.Delete(key))
	}
	return err
}

// Continue points a request at a conversation in place of a copy of its history, if that is still at the place.
// Of all requests that go on from one place only the first does so. The others are branches, and are left as they are.
func (c Client) Continue(ctx context.Context, place Place, request *Request, with ...store.Write) (bool, error) {
	if place.Session == "" {
		return false, nil
	}
	table := c.Conversations.Store.Table
	head, _, err := store.Load[conversation.Head](ctx, table, c.Conversations.HeadKey(place.Conversation))
	if err != nil || head.Turn != nil || head.Session.ID != place.Session || head.Session.Length != place.Length {
		return false, err
	}
	claim := store.Item{Key: c.runKey(fmt.Sprintf("from/%s/%d", place.Session, place.Length)), Expires: time.Now().Add(claimLifetime)}
	switch err := table.Commit(ctx, append(with, store.Put(claim).IfAbsent())...); {
	case errors.Is(err, store.ErrConflict):
		return false, nil
	case err != nil:
		return false, err
	}
	request.Conversation, request.Label, request.History, request.continued = place.Conversation, place.Label, nil, true
	return true, nil
}
