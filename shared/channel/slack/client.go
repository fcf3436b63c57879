package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

const (
	maxFileBytes   = 50 << 20
	maxThreadPages = 5
)

// Client calls the Web API. It is a channel.Sender, Fetcher and Historian.
type Client struct {
	api *httpapi.Client
	// root leads from the API's address to its methods.
	root, bot string
}

// NewClient returns the client of an agent's app, or says what to set.
func NewClient(cfg *config.Config) (*Client, error) {
	if err := platform.Need(cfg.Env, Platform, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, APIVariable, "https://slack.com")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bearer "+cfg.Env[TokenVariable])
	client := &Client{api: api, root: "/api/", bot: cfg.Env[BotVariable]}
	if strings.HasSuffix(strings.TrimRight(cfg.Env[APIVariable], "/"), "/api") {
		client.root = "/"
	}
	return client, nil
}

// call sends a form, which every method takes.
func (c *Client) call(ctx context.Context, method string, form url.Values, result any) error {
	return c.do(ctx, httpapi.Form(c.root+method, form), result)
}

func (c *Client) do(ctx context.Context, request httpapi.Request, result any) error {
	response, err := c.api.Do(ctx, request)
	if err != nil {
		return err
	}
	var outcome struct {
		OK     bool   `json:"ok"`
		Error  string `json:"error"`
		Needed string `json:"needed"`
	}
	if err := c.api.Decode(response, &outcome); err != nil {
		return err
	}
	if outcome.OK {
		return c.api.Decode(response, result)
	}
	response.Status = statusOf(outcome.Error)
	return c.api.Refuse(response, outcome.Error, outcome.Needed)
}

// statusOf is what a fault amounts to, since Slack reports most with a 200.
func statusOf(fault string) int {
	switch fault {
	case "ratelimited", "rate_limited":
		return http.StatusTooManyRequests
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return http.StatusUnauthorized
	case "", "internal_error", "fatal_error", "service_unavailable", "request_timeout":
		return http.StatusBadGateway
	default:
		return http.StatusBadRequest
	}
}

// Fetch implements channel.Fetcher.
func (c *Client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if !c.api.Owns(attachment.Ref, "slack.com") { // The token goes with the request.
		return nil, errors.New("that file is not kept in Slack; upload it, or send a link")
	}
	return c.api.Download(ctx, httpapi.Request{Path: attachment.Ref, MaxBytes: maxFileBytes}, attachment.Size)
}

func (c *Client) upload(ctx context.Context, message channel.Outgoing) (string, error) {
	chat, err := c.chatOf(ctx, message.To.Chat)
	if err != nil {
		return "", err
	}
	var slot struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	form := url.Values{"filename": {httpapi.FileName(message.File)}, "length": {strconv.Itoa(len(message.File.Data))}}
	if err := c.call(ctx, "files.getUploadURLExternal", form, &slot); err != nil {
		return "", err
	}
	content := httpapi.Request{Path: slot.URL, Body: message.File.Data, ContentType: "application/octet-stream", Bare: true, Timeout: httpapi.FileTimeout}
	if err := c.api.Call(ctx, content, nil); err != nil {
		return "", fmt.Errorf("upload the file: %w", err)
	}
	files, err := json.Marshal([]map[string]string{{"id": slot.ID}})
	if err != nil {
		return "", err
	}
	form = url.Values{"files": {string(files)}, "channel_id": {chat}}
	if message.To.Thread != "" {
		form.Set("thread_ts", message.To.Thread)
	}
	if message.Repeat {
		form.Set("initial_comment", channel.RepeatMark)
	}
	return slot.ID, c.call(ctx, "files.completeUploadExternal", form, nil)
}

// chatOf turns a person's id into that of their direct chat.
func (c *Client) chatOf(ctx context.Context, id string) (string, error) {
	if !strings.HasPrefix(id, "U") && !strings.HasPrefix(id, "W") {
		return id, nil
	}
	var opened struct {
		Channel struct {
			ID string `json:"id"`
		} `json:"channel"`
	}
	err := c.call(ctx, "conversations.open", url.Values{"users": {id}}, &opened)
	return opened.Channel.ID, err
}

// Earlier implements channel.Historian.
func (c *Client) Earlier(ctx context.Context, before messaging.Address) (said []channel.Said, err error) {
	form := url.Values{"channel": {before.Chat}, "ts": {before.Thread}, "latest": {before.Message}, "limit": {"200"}}
	for range maxThreadPages {
		var page struct {
			Messages []message `json:"messages"`
			More     struct {
				Cursor string `json:"next_cursor"`
			} `json:"response_metadata"`
		}
		if err := c.call(ctx, "conversations.replies", form, &page); err != nil {
			return nil, err
		}
		for _, m := range page.Messages {
			switch {
			case m.Time == before.Message:
				return said, nil
			case c.bot != "" && m.User == c.bot && m.Time != before.Thread:
				said = nil
			default:
				text, files, forwarded := m.content()
				if m.User == "" || forwarded {
					m.User = messaging.UnknownAccount
				}
				said = append(said, channel.Said{Account: m.User, Text: channel.WithFileNames(text, files)})
			}
		}
		if page.More.Cursor == "" {
			break
		}
		form.Set("cursor", page.More.Cursor)
	}
	return said, nil
}
