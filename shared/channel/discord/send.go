package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
)

const (
	maxMessageUnits = 2000
	maxLabelUnits   = 80
	maxNonceBytes   = 25
	// A message has this many rows of this many buttons at most.
	rowSize = 5
	// A minute short of the truth.
	tokenLifetime = 14 * time.Minute
	// For a preview Discord would fetch an address that a model wrote.
	noEmbedsFlag = 1 << 2
	silentFlag   = 1 << 12

	codeUnknownChannel, codeUnknownWebhook, codeInvalidToken = "10003", "10015", "50027"
)

type post struct {
	Content    string      `json:"content"`
	Flags      int         `json:"flags"`
	Components []component `json:"components"`
	// An empty list keeps a reply from notifying @everyone, or anyone.
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Nonce        string     `json:"nonce,omitempty"`
	EnforceNonce bool       `json:"enforce_nonce,omitempty"`
	ReplyTo      *reference `json:"message_reference,omitempty"`
}

type reference struct {
	Message    string `json:"message_id"`
	FailIfGone bool   `json:"fail_if_not_exists"`
}

type component struct {
	Type       int         `json:"type"`
	Components []component `json:"components,omitempty"`
	Style      int         `json:"style,omitempty"`
	Label      string      `json:"label,omitempty"`
	Command    string      `json:"custom_id,omitempty"`
}

// Traits implements channel.Sender. A nonce lasts only minutes and follow-ups take none, so repeats are still marked.
func (c *Client) Traits() channel.Traits {
	return channel.Traits{
		EditEvery: 1500 * time.Millisecond, Buttons: true, Files: true,
		Hint: "Your replies are read in Discord. Markdown works, but a table is shown as a list of its rows.",
	}
}

// Split implements channel.Sender.
func (c *Client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: dialect{}, Limit: maxMessageUnits, Length: markup.UTF16}.Split(markdown)
}

// dialect has the only fence that Discord knows, of three backticks.
type dialect struct{ markup.Markdown }

func (d dialect) Wrap(mark markup.Mark, detail, inner string) string {
	if mark == markup.Block {
		inner = strings.ReplaceAll(inner, "``", "`\u200b`\u200b")
	}
	return d.Markdown.Wrap(mark, detail, inner)
}

// followUp is the path for answering an interaction, while its token lasts.
func followUp(to messaging.Address) string {
	if to.Message == "" || !channel.Recent(to.Extra[issuedKey], tokenLifetime) {
		return ""
	}
	return "/webhooks/" + to.Extra[followUpKey]
}

// Send implements channel.Sender. It tries another route only after a refusal, which shows that nothing arrived.
func (c *Client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	body := post{Content: message.Marked(message.Piece.Markup), Flags: noEmbedsFlag, Components: rowsOf(message.Buttons)}
	if message.Silent() && message.Replace == "" { // An edit cannot set it.
		body.Flags |= silentFlag
	}
	if path := followUp(message.To); path != "" {
		id, err := c.deliver(ctx, path, path+"/messages/", body, message)
		if code := httpapi.CodeOf(err); code != codeUnknownWebhook && code != codeInvalidToken {
			return id, err
		}
	}
	if message.Replace == "" {
		body.Nonce, body.EnforceNonce = message.Key[:min(len(message.Key), maxNonceBytes)], message.Key != ""
		if to := message.To; to.Group && to.Message != "" && to.Extra[followUpKey] == "" {
			body.ReplyTo = &reference{Message: to.Message}
		}
	}
	id, err := c.sendAsBot(ctx, message.To.Chat, body, message)
	if httpapi.CodeOf(err) != codeUnknownChannel || message.To.Group {
		return id, err
	}
	var direct identified // The id was a person's.
	if err := c.call(ctx, httpapi.Request{Path: "/users/@me/channels", JSON: map[string]string{"recipient_id": message.To.Chat}}, &direct); err != nil {
		return "", err
	}
	return c.sendAsBot(ctx, direct.ID, body, message)
}

// Erase implements channel.Eraser.
func (c *Client) Erase(ctx context.Context, to messaging.Address, id string) error {
	path := cmp.Or(followUp(to), "/channels/"+url.PathEscape(to.Chat))
	return c.call(ctx, httpapi.Request{Method: http.MethodDelete, Path: path + "/messages/" + url.PathEscape(id)}, nil)
}

type identified struct {
	ID string `json:"id"`
}

func (c *Client) sendAsBot(ctx context.Context, chat string, body post, message channel.Outgoing) (string, error) {
	path := "/channels/" + url.PathEscape(chat) + "/messages"
	return c.deliver(ctx, path, path+"/", body, message)
}

func (c *Client) deliver(ctx context.Context, createPath, editPath string, body post, message channel.Outgoing) (string, error) {
	request := httpapi.Request{Path: createPath, JSON: body}
	if message.Replace != "" {
		request.Method, request.Path = http.MethodPatch, editPath+url.PathEscape(message.Replace)
	} else if message.File != nil {
		payload, err := json.Marshal(body)
		if err == nil {
			request, err = httpapi.Upload(createPath, map[string]string{"payload_json": string(payload)}, "files[0]", message.File)
		}
		if err != nil {
			return "", err
		}
	}
	var sent identified
	err := c.call(ctx, request, &sent)
	return sent.ID, err
}

func rowsOf(buttons []messaging.Button) []component {
	const rowType, buttonType, grey = 1, 2, 2
	rows := []component{}
	for chunk := range slices.Chunk(buttons[:min(len(buttons), rowSize*rowSize)], rowSize) {
		row := component{Type: rowType}
		for _, b := range chunk {
			row.Components = append(row.Components, component{Type: buttonType, Style: grey, Label: markup.Clip(b.Label, maxLabelUnits), Command: b.Command})
		}
		rows = append(rows, row)
	}
	return rows
}
