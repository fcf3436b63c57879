package slack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
)

const (
	// A section block, which a message with buttons needs, holds no more.
	maxMessageUnits = 3000
	maxLabelUnits   = 75
	buttonsPerBlock = 25
)

type post struct {
	Channel string `json:"channel"`
	Thread  string `json:"thread_ts,omitempty"`
	Time    string `json:"ts,omitempty"`
	Text    string `json:"text"`
	// Blocks is sent even if empty, so that an edit removes earlier ones.
	Blocks []block `json:"blocks"`
	// For a preview Slack would fetch an address that a model wrote.
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

type block struct {
	Type     string  `json:"type"`
	Text     *label  `json:"text,omitempty"`
	Elements []block `json:"elements,omitempty"`
	Action   string  `json:"action_id,omitempty"`
	Value    string  `json:"value,omitempty"`
}

type label struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps a bare @here from notifying anyone.
	Verbatim bool `json:"verbatim,omitempty"`
}

// Traits implements channel.Sender.
func (c *Client) Traits() channel.Traits {
	return channel.Traits{
		EditEvery: 1500 * time.Millisecond, Buttons: true, Files: true,
		Hint: "Your replies are read in Slack. Markdown works, but a table is shown as a list of its rows. " +
			"Commands are typed there as `" + umbrella + " NAME`.",
	}
}

// Split implements channel.Sender.
func (c *Client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Mrkdwn{}, Limit: maxMessageUnits, Length: markup.UTF16}.Split(markdown)
}

// Send implements channel.Sender. A message's id holds its chat, which may not be the one that was named.
func (c *Client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	id, err := c.send(ctx, message)
	if asker, code := message.To.Extra[askerKey], httpapi.CodeOf(err); asker != "" && (code == "not_in_channel" || code == "channel_not_found") {
		message.To = messaging.Address{Platform: Platform, Chat: asker}
		return c.send(ctx, message)
	}
	return id, err
}

func (c *Client) send(ctx context.Context, message channel.Outgoing) (string, error) {
	if message.File != nil {
		return c.upload(ctx, message)
	}
	text := message.Marked(message.Piece.Markup)
	method, body := "chat.postMessage", post{Channel: message.To.Chat, Thread: message.To.Thread, Text: text, Blocks: blocksOf(text, message.Buttons)}
	if chat, stamp, ok := strings.Cut(message.Replace, "/"); ok {
		method, body.Channel, body.Thread, body.Time = "chat.update", chat, "", stamp
	}
	var sent struct {
		Channel string `json:"channel"`
		Time    string `json:"ts"`
	}
	if err := c.do(ctx, httpapi.Request{Path: c.root + method, JSON: body}, &sent); err != nil {
		return "", err
	}
	return cmp.Or(sent.Channel, body.Channel) + "/" + sent.Time, nil
}

// Erase implements channel.Eraser.
func (c *Client) Erase(ctx context.Context, _ messaging.Address, id string) error {
	chat, stamp, _ := strings.Cut(id, "/")
	return c.call(ctx, "chat.delete", url.Values{"channel": {chat}, "ts": {stamp}}, &struct{}{})
}

func blocksOf(text string, buttons []messaging.Button) []block {
	if len(buttons) == 0 {
		return []block{}
	}
	keys := make([]block, len(buttons))
	for i, button := range buttons {
		keys[i] = block{
			Type: "button", Text: &label{Type: "plain_text", Text: markup.Clip(button.Label, maxLabelUnits)}, Action: "choice-" + strconv.Itoa(i), Value: button.Command,
		}
	}
	blocks := []block{{Type: "section", Text: &label{Type: "mrkdwn", Text: text, Verbatim: true}}}
	for row := range slices.Chunk(keys, buttonsPerBlock) {
		blocks = append(blocks, block{Type: "actions", Elements: row})
	}
	return blocks
}
