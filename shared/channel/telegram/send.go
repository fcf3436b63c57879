package telegram

import (
	"context"
	"errors"
	"strconv"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/markup"
)

const maxMessageUnits = 4096

type destination struct {
	Chat   string `json:"chat_id"`
	Thread int64  `json:"message_thread_id,omitempty"`
}

type textMessage struct {
	destination
	Message   int64        `json:"message_id,omitempty"`
	Text      string       `json:"text"`
	ParseMode string       `json:"parse_mode,omitempty"`
	ReplyTo   *replyTarget `json:"reply_parameters,omitempty"`
	Keyboard  *keyboard    `json:"reply_markup,omitempty"`
	Silent    bool         `json:"disable_notification,omitempty"`
	Previews  struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

type replyTarget struct {
	Message    int64 `json:"message_id"`
	EvenIfGone bool  `json:"allow_sending_without_reply"`
}

type keyboard struct {
	Rows [][]key `json:"inline_keyboard"`
}

type key struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

type sentMessage struct {
	ID int64 `json:"message_id"`
}

// Traits implements channel.Sender.
func (c *Client) Traits() channel.Traits {
	return channel.Traits{
		EditEvery: time.Second,
		Buttons:   true,
		Files:     true,
		Hint:      "Your replies are read in Telegram, often on a phone. Markdown works, but a table is shown as a list of its rows.",
	}
}

// Split implements channel.Sender.
func (c *Client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.HTML{}, Limit: maxMessageUnits, Length: markup.UTF16}.Split(markdown)
}

// Send implements channel.Sender. It tries again only after a refusal, which shows that nothing arrived.
func (c *Client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	id, err := c.send(ctx, message)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.movedTo != 0 {
		message.To.Chat, message.To.Message, message.Replace = strconv.FormatInt(refusal.movedTo, 10), "", ""
		return c.send(ctx, message)
	}
	if message.To.Thread != "" && refusedFor(err, "thread not found", "topic_deleted", "topic_closed") {
		message.To.Thread, message.To.Message = "", ""
		return c.send(ctx, message)
	}
	return id, err
}

func (c *Client) send(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.File != nil {
		return c.sendFile(ctx, message)
	}
	id, err := c.sendText(ctx, message, message.Piece.Markup, "HTML")
	if refusedFor(err, "parse", "entit", "too long", "url") {
		return c.sendText(ctx, message, message.Piece.Plain, "")
	}
	return id, err
}

func (c *Client) sendText(ctx context.Context, message channel.Outgoing, text, parseMode string) (string, error) {
	params := textMessage{destination: destinationOf(message.To), Text: message.Marked(text), ParseMode: parseMode, Keyboard: keyboardOf(message.Buttons)}
	// For a preview Telegram would fetch an address that a model wrote, with nobody having chosen to open it.
	params.Previews.Disabled = true
	if message.Replace != "" {
		params.Thread, params.Message = 0, number(message.Replace)
		if _, err := call[sentMessage](ctx, c, "editMessageText", params); err != nil && !refusedFor(err, "not modified") {
			return "", err
		}
		return message.Replace, nil
	}
	if message.To.Group && message.To.Message != "" {
		params.ReplyTo = &replyTarget{number(message.To.Message), true}
	}
	params.Silent = message.Silent()
	return idOf(call[sentMessage](ctx, c, "sendMessage", params))
}

// Erase implements channel.Eraser.
func (c *Client) Erase(ctx context.Context, to messaging.Address, id string) error {
	_, err := call[bool](ctx, c, "deleteMessage", struct {
		Chat    string `json:"chat_id"`
		Message int64  `json:"message_id"`
	}{to.Chat, number(id)})
	return err
}

// Typing implements channel.Typist.
func (c *Client) Typing(ctx context.Context, to messaging.Address) error {
	_, err := call[bool](ctx, c, "sendChatAction", struct {
		destination
		Action string `json:"action"`
	}{destinationOf(to), "typing"})
	return err
}

func destinationOf(to messaging.Address) destination { return destination{to.Chat, number(to.Thread)} }

func keyboardOf(buttons []messaging.Button) *keyboard {
	if len(buttons) == 0 {
		return nil
	}
	// Telegram cuts off labels that share a row too narrow for them.
	const rowWidth = 32
	var rows [][]key
	width := rowWidth
	for _, button := range buttons {
		needed := markup.Runes(button.Label) + 4
		if width += needed; width > rowWidth {
			rows, width = append(rows, nil), needed
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], key{button.Label, button.Command})
	}
	return &keyboard{rows}
}

func idOf(sent sentMessage, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(sent.ID, 10), nil
}

// number gives 0, which is left out of requests, for an empty id.
func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64)
	return n
}
