package discord

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"talaria/shared/base/messaging"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

const maxDownloadBytes = 50 << 20

var versioned = regexp.MustCompile(`/api(/v\d+)?/*$`)

// Client calls the HTTP API. It is a channel.Sender, Typist and Fetcher.
type Client struct {
	api *httpapi.Client
	// root leads from the API's address to its routes.
	root string
}

// NewClient returns the client of an agent's bot, or says what to set.
func NewClient(cfg *config.Config) (*Client, error) {
	if err := platform.Need(cfg.Env, Platform, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, APIVariable, "https://discord.com")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bot "+cfg.Env[TokenVariable])
	api.Header.Set("User-Agent", "DiscordBot (talaria, 1)")
	if versioned.MatchString(cfg.Env[APIVariable]) {
		return &Client{api: api}, nil
	}
	return &Client{api: api, root: "/api/v10"}, nil
}

func (c *Client) call(ctx context.Context, request httpapi.Request, result any) error {
	request.Path = c.root + request.Path
	response, err := c.api.Do(ctx, request)
	if err != nil {
		return err
	}
	var fault struct {
		Code       json.Number `json:"code"`
		Message    string      `json:"message"`
		RetryAfter float64     `json:"retry_after"`
	}
	switch {
	case response.Status/100 == 2 || json.Unmarshal(response.Body, &fault) != nil:
		return c.api.Decode(response, result)
	case fault.RetryAfter > 0:
		return httpapi.Wait(fault.RetryAfter)
	default:
		return c.api.Refuse(response, fault.Code.String(), fault.Message)
	}
}

// Typing implements channel.Typist. A deferred command shows that by itself.
func (c *Client) Typing(ctx context.Context, to messaging.Address) error {
	if followUp(to) != "" {
		return nil
	}
	return c.call(ctx, httpapi.Request{Path: "/channels/" + url.PathEscape(to.Chat) + "/typing"}, nil)
}

// Fetch implements channel.Fetcher.
func (c *Client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if !c.api.Owns(attachment.Ref, "discordapp.com", "discordapp.net") {
		return nil, errors.New("that file is not kept in Discord; upload it, or send a link")
	}
	return c.api.Download(ctx, httpapi.Request{Method: http.MethodGet, Path: attachment.Ref, Bare: true, MaxBytes: maxDownloadBytes}, attachment.Size)
}
