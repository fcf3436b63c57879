// Package bluebubbles translates between Talaria and iMessage, through a BlueBubbles server on a Mac.
package bluebubbles

import (
	"context"
	"crypto/rand"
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

// Platform is iMessage's name in routes, addresses and accounts.
const Platform = "bluebubbles"

// The variables that set up a server.
const (
	URLVariable      = "BLUEBUBBLES_SERVER_URL"
	PasswordVariable = "BLUEBUBBLES_PASSWORD"
	SecretVariable   = "BLUEBUBBLES_WEBHOOK_SECRET"
)

const (
	maxMessageUnits  = 4000
	maxDownloadBytes = 50 << 20
)

// Describe describes iMessage.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "iMessage (BlueBubbles)", Held: true,
		Variables: []platform.Variable{
			{Name: URLVariable, Ask: "The server's address", Required: true},
			{Name: PasswordVariable, Secret: true, Ask: "The server's password", Required: true},
			{Name: SecretVariable, Secret: true, Shelf: store.Inbound, Generated: true},
		},
		Guide:        "Run BlueBubbles Server on a Mac that is signed in to an Apple account of the bot's own.",
		WithoutRelay: "Without the relay, the Mac needs a public address, and a message whose one webhook call fails is lost.",
		Receiver: platform.ClosedWithout(SecretVariable, func(cfg *config.Config, _ store.Store) channel.Receiver {
			return receiver{cfg.Env[SecretVariable]}
		}),
		Sender: platform.SenderOf(newClient), Check: check, Listen: listen,
		Register: platform.ByHand(func(cfg *config.Config, address string) string {
			return "To do without the relay, add a webhook for New Messages under API & Webhooks: " + address + "?secret=" + url.QueryEscape(cfg.Env[SecretVariable])
		}),
	}
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	if err := c.api.Call(ctx, httpapi.Request{Method: http.MethodGet, Path: c.path("ping")}, nil); err != nil {
		return platform.Identity{}, fmt.Errorf("check %s and %s: %w", URLVariable, PasswordVariable, err)
	}
	return platform.Identity{Name: cfg.Env[URLVariable]}, nil
}

type client struct {
	api      *httpapi.Client
	password string
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, URLVariable, PasswordVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, URLVariable, "")
	return &client{api, cfg.Env[PasswordVariable]}, err
}

func (c *client) path(route string) string {
	return "/api/v1/" + route + "?password=" + url.QueryEscape(c.password)
}

func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in iMessage, on a phone, as plain text."}
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Plain{}, Limit: maxMessageUnits, Length: markup.UTF16}.Split(markdown)
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (_ string, err error) {
	chat := message.To.Chat
	if !strings.Contains(chat, ";") { // It is an account, and not yet a chat.
		chat = "iMessage;-;" + chat
	}
	// The server refuses an id that is still queued and forgets the others, so each attempt has its own.
	fields := map[string]string{"chatGuid": chat, "tempGuid": rand.Text()}
	request := httpapi.Request{Path: c.path("message/text"), JSON: fields}
	if message.File == nil {
		fields["message"] = message.Marked(message.Piece.Markup)
	} else {
		fields["name"] = httpapi.FileName(message.File)
		if request, err = httpapi.Upload(c.path("message/attachment"), fields, "attachment", message.File); err != nil {
			return "", err
		}
	}
	var sent struct {
		Data struct {
			ID string `json:"guid"`
		} `json:"data"`
	}
	err = c.api.Call(ctx, request, &sent)
	return sent.Data.ID, err
}

func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	path := c.path("attachment/" + url.PathEscape(attachment.Ref) + "/download")
	return c.api.Download(ctx, httpapi.Request{Path: path, MaxBytes: maxDownloadBytes}, attachment.Size)
}
