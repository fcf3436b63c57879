package whatsapp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
	"talaria/shared/store"
)

const (
	// heardKey, in an address, is when its message arrived, in Unix seconds.
	heardKey = "heard"
	// The margin covers the time that a message took to reach us.
	window       = 24*time.Hour - 5*time.Minute
	heldLifetime = 30 * 24 * time.Hour
	// A template's own words count towards its limit.
	maxTemplateUnits = 800
	releasedAtOnce   = 10
)

var errHeld = fmt.Errorf("%w: WhatsApp's 24-hour window is closed, so the message is held until the person next writes; "+
	"set %s to reach them sooner", channel.ErrRejected, TemplateVariable)

// windows remembers when each person last wrote, and what waits for them to write again.
type windows struct {
	agent string
	table store.Table
}

// held is a message that has not arrived, or, if it has an ID, one that WhatsApp took and may yet report as failed.
type held struct {
	Markup  string             `json:"markup"`
	Buttons []messaging.Button `json:"buttons,omitempty"`
	ID      string             `json:"id,omitempty"`
}

func (w windows) key(id, sort string) store.Key {
	return store.Key{Partition: store.Partition(w.agent, Platform, fmt.Sprintf("%.16x", sha256.Sum256([]byte(id)))), Sort: sort}
}

func (w windows) put(ctx context.Context, key store.Key, data []byte) error {
	return w.table.Commit(ctx, store.Put(store.Item{Key: key, Version: 1, Data: data, Expires: time.Now().Add(heldLifetime)}))
}

func (w windows) noteFailure(ctx context.Context, id string) error {
	return w.put(ctx, w.key(id, "failed"), nil)
}

func (w windows) hold(ctx context.Context, message channel.Outgoing, id string) error {
	key := w.key(message.To.Chat, fmt.Sprintf("held/%020d", time.Now().UnixNano()))
	return w.put(ctx, key, store.Encode(held{message.Piece.Markup, message.Buttons, id}))
}

func heardAt(to messaging.Address) int64 {
	seconds, _ := strconv.ParseInt(to.Extra[heardKey], 10, 64) // Zero means unknown.
	return seconds
}

func isOpen(heard int64) bool { return time.Since(time.Unix(heard, 0)) < window }

// Send implements channel.Sender. Outside the window it uses the template, or else holds the message and reports it as not delivered.
func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	heard := heardAt(message.To)
	prompted := message.To.Message != "" && isOpen(heard)
	if !prompted {
		recorded, _, err := store.Load[int64](ctx, c.windows.table, c.windows.key(message.To.Chat, heardKey))
		if err != nil {
			return "", fmt.Errorf("%w: %w", channel.ErrNotSent, err)
		}
		if heard = max(heard, recorded); heard != 0 && !isOpen(heard) {
			return c.sendLate(ctx, message)
		}
	}
	id, err := c.sendFreely(ctx, message)
	// The message is out, so nothing below may fail the send. What is still held goes with the next answer.
	switch {
	case httpapi.CodeOf(err) == codeWindowClosed:
		return c.sendLate(ctx, message)
	case err != nil:
	case prompted && message.Last:
		_ = c.reopen(ctx, message.To)
	case heard == 0 && message.File == nil:
		_ = c.windows.hold(ctx, message, id)
	}
	return id, err
}

func (c *client) sendLate(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.File != nil {
		return "", fmt.Errorf("%w: WhatsApp's 24-hour window is closed, so %s cannot be sent", channel.ErrRejected, message.File.Name)
	}
	if text := message.Marked(message.Piece.Plain); c.template != "" {
		short := markup.Clip(text, maxTemplateUnits)
		id, err := c.sendTemplate(ctx, message.To.Chat, short)
		if whole := short == text && len(message.Buttons) == 0; err == nil && whole || err != nil && !errors.Is(err, channel.ErrRejected) {
			return id, err
		}
	}
	if err := c.windows.hold(ctx, message, ""); err != nil {
		return "", fmt.Errorf("%w: %w", channel.ErrNotSent, err)
	}
	return "", errHeld
}

// reopen notes that a person wrote, and sends what was held for them.
func (c *client) reopen(ctx context.Context, to messaging.Address) error {
	w, key := c.windows, c.windows.key(to.Chat, heardKey)
	if err := w.table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(heardAt(to))})); err != nil {
		return err
	}
	items, err := w.table.Query(ctx, store.Query{Partition: key.Partition, Prefix: "held/", Limit: releasedAtOnce})
	if err != nil {
		return err
	}
	for _, item := range items {
		if err := c.release(ctx, to, item); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) release(ctx context.Context, to messaging.Address, item store.Item) error {
	w := c.windows
	message, err := store.Decode[held](item.Data)
	if err == nil && message.ID != "" {
		_, err = w.table.Get(ctx, w.key(message.ID, "failed"))
	}
	if err == nil {
		// The version counts the tries, so that one after a crash is marked.
		tried := item.Version > 1
		item.Version++
		if err = w.table.Commit(ctx, store.Put(item).IfVersion(item.Version-1)); err == nil {
			text := "(held until now)\n" + message.Markup
			if tried {
				text = message.Markup
			}
			_, err = c.sendFreely(ctx, channel.Outgoing{To: to, Piece: channel.Piece{Markup: text}, Buttons: message.Buttons, Repeat: tried})
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, channel.ErrRejected) {
		return err
	}
	return w.table.Commit(ctx, store.Delete(item.Key))
}
