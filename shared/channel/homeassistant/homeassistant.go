// Package homeassistant takes messages from a rest_command in Home Assistant, and answers through a notify service.
package homeassistant

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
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

// Platform is Home Assistant's name in routes, addresses and accounts.
const Platform = "homeassistant"

// The variables that set up a home.
const (
	URLVariable    = "HASS_URL"
	TokenVariable  = "HASS_TOKEN"
	SecretVariable = "HASS_WEBHOOK_SECRET"
	NotifyVariable = "HASS_NOTIFY_SERVICE"
)

const maxMessageRunes = 4096

// Describe describes Home Assistant.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "Home Assistant",
		Variables: []platform.Variable{
			{Name: URLVariable, Ask: "Its address, such as http://homeassistant.local:8123", Required: true},
			{Name: TokenVariable, Secret: true, Ask: "A long-lived access token", Required: true},
			{Name: SecretVariable, Secret: true, Shelf: store.Inbound, Generated: true},
		},
		Guide:        "In Home Assistant, create a long-lived access token under your profile's Security tab.",
		WithoutRelay: "Messages arrive without the relay. Replies need it, unless Home Assistant has a public address.",
		Receiver: platform.ClosedWithout(SecretVariable, func(cfg *config.Config, _ store.Store) channel.Receiver {
			return receiver{cfg.Env[SecretVariable]}
		}),
		Sender: platform.SenderOf(newClient), Check: check, Register: platform.ByHand(instructions),
	}
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	var home struct {
		Name string `json:"location_name"`
	}
	if err := c.api.Call(ctx, httpapi.Request{Method: http.MethodGet, Path: "/api/config"}, &home); err != nil {
		return platform.Identity{}, fmt.Errorf("check %s and %s: %w", URLVariable, TokenVariable, err)
	}
	return platform.Identity{Name: home.Name}, nil
}

func instructions(cfg *config.Config, address string) string {
	return fmt.Sprintf(`Allow the account "home", and add this to configuration.yaml:

rest_command:
  talaria:
    url: %s
    method: post
    content_type: application/json
    headers: {authorization: "Bearer %s"}
    payload: '{{ {"text": text, "user": user | default("home")} | to_json }}'`, address, cfg.Env[SecretVariable])
}

// scalar is text that may come as a number, since Home Assistant's templates turn "21.5" into one.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*s = scalar(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

type receiver struct{ secret string }

func (r receiver) Receive(request *http.Request, body []byte) (channel.Delivery, error) {
	if !channel.SameSecret(channel.Bearer(request), r.secret) {
		return channel.Delivery{}, channel.ErrForged
	}
	var m struct {
		ID   scalar `json:"id"`
		User scalar `json:"user"`
		Text scalar `json:"text"`
	}
	if json.Unmarshal(body, &m) != nil || m.Text == "" {
		return channel.Delivery{}, channel.ErrMalformed
	}
	user := cmp.Or(string(m.User), "home")
	// A rest_command is never repeated by itself, so a message with no id is a new one.
	in := channel.Incoming{ID: cmp.Or(string(m.ID), rand.Text()), Account: user, Text: string(m.Text), From: messaging.Address{Platform: Platform, Chat: user}}
	return channel.Delivery{Messages: channel.Worded(in)}, nil
}

type client struct {
	api     *httpapi.Client
	service string
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, URLVariable, "http://homeassistant.local:8123")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bearer "+cfg.Env[TokenVariable])
	return &client{api, cmp.Or(strings.TrimPrefix(cfg.Env[NotifyVariable], "notify."), "persistent_notification")}, nil
}

func (*client) Traits() channel.Traits {
	return channel.Traits{Quiet: true, Hint: "Your replies are shown as plain-text notifications in Home Assistant. Be brief."}
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Plain{}, Limit: maxMessageRunes, Length: markup.Runes}.Split(markdown)
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	body := map[string]string{"title": "Talaria", "message": message.Marked(message.Piece.Markup)}
	return message.Key, c.api.Call(ctx, httpapi.Request{Path: "/api/services/notify/" + url.PathEscape(c.service), JSON: body}, nil)
}
