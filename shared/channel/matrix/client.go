package matrix

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/store"
)

const (
	// An event holds 65,536 bytes of JSON, and the text twice.
	maxMessageBytes  = 12_000
	maxDownloadBytes = 50 << 20
	clientAPI        = "/_matrix/client/v3"
)

type object = map[string]any

type client struct {
	api     *httpapi.Client
	records records
}

// answer holds the fields of most of the calls that are made.
type answer struct {
	User    string                     `json:"user_id"`
	Room    string                     `json:"room_id"`
	Event   string                     `json:"event_id"`
	Media   string                     `json:"content_uri"`
	Members map[string]json.RawMessage `json:"joined"`
}

func newClient(cfg *config.Config, table store.Table) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, ServerVariable, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, ServerVariable, "")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bearer "+cfg.Env[TokenVariable])
	return &client{api, records{cfg.Agent, table}}, nil
}

func (c *client) call(ctx context.Context, request httpapi.Request) (got answer, err error) {
	response, err := c.api.Do(ctx, request)
	if err != nil {
		return got, err
	}
	var fault struct {
		Code         string  `json:"errcode"`
		Message      string  `json:"error"`
		Milliseconds float64 `json:"retry_after_ms"`
	}
	switch {
	case response.Status/100 == 2 || json.Unmarshal(response.Body, &fault) != nil:
		err = c.api.Decode(response, &got)
		return got, err
	case fault.Milliseconds > 0:
		return got, httpapi.Wait(fault.Milliseconds / 1000)
	default:
		return got, c.api.Refuse(response, fault.Code, fault.Message)
	}
}

func (c *client) whoami(ctx context.Context) (string, error) {
	got, err := c.call(ctx, httpapi.Request{Method: http.MethodGet, Path: clientAPI + "/account/whoami"})
	if err != nil {
		return "", fmt.Errorf("check %s: %w", TokenVariable, err)
	}
	return got.User, nil
}

func roomPath(room string) string { return clientAPI + "/rooms/" + url.PathEscape(room) }

// Traits does not rely on the key, which Synapse forgets after a while.
func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in Matrix. Simple Markdown works; a table is shown as a list of its rows."}
}

// dialect is HTML in which, as in a browser, a line ends only at a tag.
type dialect struct{ markup.HTML }

func (d dialect) Escape(text string, verbatim bool) string {
	if text = d.HTML.Escape(text, verbatim); verbatim {
		return text
	}
	return strings.ReplaceAll(text, "\n", "<br>")
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: dialect{}, Limit: maxMessageBytes, Length: markup.Bytes}.Split(markdown)
}

// roomOf finds or makes the room in which to write to an account first.
func (c *client) roomOf(ctx context.Context, chat string) (string, error) {
	if !strings.HasPrefix(chat, "@") {
		return chat, nil
	}
	room, err := c.records.get(ctx, "room/"+chat)
	if err != nil || room != "" {
		return room, err
	}
	made, err := c.call(ctx, httpapi.Request{Path: clientAPI + "/createRoom", JSON: object{"is_direct": true, "invite": []string{chat}, "preset": "private_chat"}})
	if err != nil {
		return "", err
	}
	return made.Room, c.records.pair(ctx, made.Room, chat)
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	room, err := c.roomOf(ctx, message.To.Chat)
	if err != nil {
		return "", err
	}
	content, err := c.contentOf(ctx, message)
	if err != nil {
		return "", err
	}
	if content["m.mentions"] = (object{}); message.To.Thread != "" {
		content["m.relates_to"] = object{"rel_type": "m.thread", "event_id": message.To.Thread}
	}
	request := httpapi.Request{Method: http.MethodPut, Path: roomPath(room) + "/send/m.room.message/" + url.PathEscape(cmp.Or(message.Key, rand.Text())), JSON: content}
	sent, err := c.call(ctx, request)
	if httpapi.CodeOf(err) == "M_FORBIDDEN" { // The bot takes up an invitation only when it has something to say.
		if _, err = c.call(ctx, httpapi.Request{Path: roomPath(room) + "/join", JSON: object{}}); err == nil {
			sent, err = c.call(ctx, request)
		}
	}
	return sent.Event, err
}

func (c *client) contentOf(ctx context.Context, message channel.Outgoing) (object, error) {
	file := message.File
	if file == nil {
		return object{
			"msgtype": "m.text", "body": message.Marked(message.Piece.Plain),
			"format": "org.matrix.custom.html", "formatted_body": message.Marked(message.Piece.Markup),
		}, nil
	}
	mediaType, kind := cmp.Or(file.MediaType, "application/octet-stream"), "m.file"
	if family, _, _ := strings.Cut(mediaType, "/"); family == "image" || family == "audio" || family == "video" {
		kind = "m." + family
	}
	stored, err := c.call(ctx, httpapi.Request{Path: "/_matrix/media/v3/upload", Body: file.Data, ContentType: mediaType, Timeout: httpapi.FileTimeout})
	return object{"msgtype": kind, "body": httpapi.FileName(file), "url": stored.Media, "info": object{"mimetype": mediaType, "size": len(file.Data)}}, err
}

func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	server, id, _ := strings.Cut(strings.TrimPrefix(attachment.Ref, "mxc://"), "/")
	if strings.Trim(server, ".") == "" || strings.Trim(id, ".") == "" {
		return nil, errors.New("that file is not kept in Matrix")
	}
	path := "/_matrix/client/v1/media/download/" + url.PathEscape(server) + "/" + url.PathEscape(id)
	return c.api.Download(ctx, httpapi.Request{Path: path, MaxBytes: maxDownloadBytes}, attachment.Size)
}
