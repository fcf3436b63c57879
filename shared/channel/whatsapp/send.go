package whatsapp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
)

const (
	maxMessageUnits = 4096
	// A message with buttons, and a template's text, hold less.
	maxBodyUnits = 1024
	maxButtons   = 3
	maxRows      = 10
)

// object is a message's content, whose keys depend on its kind.
type object = map[string]any

// Traits implements channel.Sender.
func (c *client) Traits() channel.Traits {
	return channel.Traits{
		Buttons: true, Files: true,
		Hint: "Your replies are read in WhatsApp, on a phone. Simple Markdown works; a table is shown as a list of its rows. " +
			"WhatsApp lets you write freely only for 24 hours after the person's last message, so say so when you schedule something later than that.",
	}
}

// Split implements channel.Sender.
func (c *client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Stars{}, Limit: maxMessageUnits, Length: markup.UTF16}.Split(markdown)
}

// Typing implements channel.Typist. It also marks the message as read.
func (c *client) Typing(ctx context.Context, to messaging.Address) error {
	if to.Message == "" {
		return nil
	}
	body := object{"messaging_product": Platform, "status": "read", "message_id": to.Message, "typing_indicator": object{"type": "text"}}
	return c.call(ctx, httpapi.Request{Path: c.number + "/messages", JSON: body}, nil)
}

// sendFreely sends a message as it is, which works only while the window is open.
func (c *client) sendFreely(ctx context.Context, message channel.Outgoing) (string, error) {
	chat := message.To.Chat
	if message.File != nil {
		return c.sendFile(ctx, message)
	}
	text := message.Marked(message.Piece.Markup)
	if len(message.Buttons) == 0 {
		return c.post(ctx, chat, "text", object{"body": text, "preview_url": false})
	}
	if markup.UTF16(text) > maxBodyUnits {
		if _, err := c.post(ctx, chat, "text", object{"body": text, "preview_url": false}); err != nil {
			return "", err
		}
		id, err := c.post(ctx, chat, "interactive", choices("Choose:", message.Buttons))
		if err != nil { // The text is out, so another try must be marked as a repeat.
			return "", fmt.Errorf("%w: the buttons were not sent: %s", channel.ErrUnavailable, err.Error())
		}
		return id, nil
	}
	return c.post(ctx, chat, "interactive", choices(text, message.Buttons))
}

// choices numbers the labels, since WhatsApp refuses two that are the same once cut short.
func choices(text string, buttons []messaging.Button) object {
	var keys, rows []object
	for i, button := range buttons[:min(len(buttons), maxRows)] {
		label := fmt.Sprintf("%d. %s", i+1, button.Label)
		keys = append(keys, object{"type": "reply", "reply": object{"id": button.Command, "title": markup.Clip(label, 20)}})
		rows = append(rows, object{"id": button.Command, "title": markup.Clip(label, 24), "description": markup.Clip(button.Label, 72)})
	}
	if len(buttons) <= maxButtons {
		return object{"type": "button", "body": object{"text": text}, "action": object{"buttons": keys}}
	}
	return object{"type": "list", "body": object{"text": text}, "action": object{"button": "Choose", "sections": []object{{"rows": rows}}}}
}

// sendTemplate fills the template's one variable, which takes no line breaks.
func (c *client) sendTemplate(ctx context.Context, chat, text string) (string, error) {
	name, language, _ := strings.Cut(c.template, ":")
	return c.post(ctx, chat, "template", object{
		"name": name, "language": object{"code": cmp.Or(language, "en_US")},
		"components": []object{{"type": "body", "parameters": []object{{"type": "text", "text": strings.Join(strings.Fields(text), " ")}}}},
	})
}

func (c *client) post(ctx context.Context, chat, kind string, content object) (string, error) {
	body, field := object{"messaging_product": Platform, "type": kind, kind: content}, "to"
	if strings.Contains(chat, ".") { // A user id, such as US.123, stands in for a number that is hidden.
		field = "recipient"
	}
	body[field] = chat
	var sent struct {
		Messages []struct {
			ID string `json:"id"`
		} `json:"messages"`
	}
	if err := c.call(ctx, httpapi.Request{Path: c.number + "/messages", JSON: body}, &sent); err != nil || len(sent.Messages) == 0 {
		return "", err
	}
	return sent.Messages[0].ID, nil
}
