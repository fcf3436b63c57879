// Package mattermost translates between Talaria and a Mattermost server's webhooks, socket and REST API.
package mattermost

import (
	"cmp"
	"context"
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

// Platform is Mattermost's name in routes, addresses and accounts.
const Platform = "mattermost"

// The variables that set up a bot.
const (
	URLVariable    = "MATTERMOST_URL"
	TokenVariable  = "MATTERMOST_TOKEN"
	SecretVariable = "MATTERMOST_WEBHOOK_SECRET"
	BotVariable    = "MATTERMOST_BOT_ID"
	NameVariable   = "MATTERMOST_BOT_USERNAME"
)

const (
	// Servers with an old schema take no more.
	maxMessageRunes  = 4000
	maxDownloadBytes = 50 << 20
)

// Describe describes Mattermost.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "Mattermost", Held: true,
		Variables: []platform.Variable{
			{Name: URLVariable, Ask: "The server's address", Required: true},
			{Name: TokenVariable, Secret: true, Ask: "The bot's access token", Required: true},
			{Name: SecretVariable, Secret: true, Shelf: store.Inbound},
			{Name: BotVariable, Shelf: store.Inbound},
			{Name: NameVariable, Shelf: store.Inbound},
		},
		Guide:        "Under Integrations, add a bot account, and then add it to your team and channels.",
		WithoutRelay: "Without the relay, a slash command and an outgoing webhook in public channels work, but direct messages cannot be received.",
		Receiver: platform.ClosedWithout(SecretVariable, func(cfg *config.Config, _ store.Store) channel.Receiver {
			return receiver{cfg.Env.List(SecretVariable), bot{cfg.Env[BotVariable], cfg.Env[NameVariable]}}
		}),
		Sender: platform.SenderOf(newClient), Check: check, Listen: listen,
		Register: platform.ByHand(func(_ *config.Config, address string) string {
			return "To do without the relay, point a slash command /talaria or an outgoing webhook at " + address + ", and set " + SecretVariable + " to its token."
		}),
	}
}

type bot struct {
	ID   string `json:"id"`
	Name string `json:"username"`
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	me, err := c.me(ctx)
	return platform.Identity{Name: me.Name, Learned: map[string]string{BotVariable: me.ID, NameVariable: me.Name}}, err
}

type client struct {
	api *httpapi.Client
	bot string
}

type created struct {
	ID    string    `json:"id"`
	Files []created `json:"file_infos"`
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, URLVariable, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, URLVariable, "")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bearer "+cfg.Env[TokenVariable])
	return &client{api, cfg.Env[BotVariable]}, nil
}

func (c *client) me(ctx context.Context) (me bot, err error) {
	if err = c.api.Call(ctx, httpapi.Request{Method: http.MethodGet, Path: "/api/v4/users/me"}, &me); err != nil {
		err = fmt.Errorf("check %s: %w", TokenVariable, err)
	}
	return me, err
}

// Traits does not rely on the key, which lasts only 30 seconds.
func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in Mattermost. Markdown works."}
}

// dialect keeps a reply from calling on a whole channel.
type dialect struct{ markup.Markdown }

func (d dialect) Escape(text string, verbatim bool) string {
	if !verbatim {
		for _, everyone := range []string{"all", "channel", "here"} {
			text = strings.ReplaceAll(text, "@"+everyone, "@\u200b"+everyone)
		}
	}
	return d.Markdown.Escape(text, verbatim)
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: dialect{}, Limit: maxMessageRunes, Length: markup.Runes}.Split(markdown)
}

// channelOf finds the channel of an address. A direct chat goes by its person's id, so that anyone can be written to first.
func (c *client) channelOf(ctx context.Context, to messaging.Address) (_ string, err error) {
	if to.Group || to.Extra[channelKey] != "" {
		return cmp.Or(to.Extra[channelKey], to.Chat), nil
	}
	me := bot{ID: c.bot}
	if me.ID == "" {
		if me, err = c.me(ctx); err != nil {
			return "", err
		}
	}
	var direct created
	err = c.api.Call(ctx, httpapi.Request{Path: "/api/v4/channels/direct", JSON: []string{me.ID, to.Chat}}, &direct)
	return direct.ID, err
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	chat, err := c.channelOf(ctx, message.To)
	if err != nil {
		return "", err
	}
	p := post{Channel: chat, Root: message.To.Thread, Text: message.Marked(message.Piece.Markup), Key: message.Key}
	var answer created
	if message.File != nil {
		request, err := httpapi.Upload("/api/v4/files", map[string]string{"channel_id": chat}, "files", message.File)
		if err == nil {
			err = c.api.Call(ctx, request, &answer)
		}
		if err != nil {
			return "", err
		}
		for _, file := range answer.Files {
			p.Files = append(p.Files, file.ID)
		}
	}
	err = c.api.Call(ctx, httpapi.Request{Path: "/api/v4/posts", JSON: p}, &answer)
	return answer.ID, err
}

func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	return c.api.Download(ctx, httpapi.Request{Path: "/api/v4/files/" + url.PathEscape(attachment.Ref), MaxBytes: maxDownloadBytes}, attachment.Size)
}
