// Package feishu translates between Talaria and the open platform of Feishu and Lark.
package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/store"
)

// Platform is Feishu's name in routes, addresses and accounts.
const Platform = "feishu"

// The variables that set up an app.
const (
	AppVariable    = "FEISHU_APP_ID"
	SecretVariable = "FEISHU_APP_SECRET"
	TokenVariable  = "FEISHU_VERIFICATION_TOKEN"
	KeyVariable    = "FEISHU_ENCRYPT_KEY"
	BotVariable    = "FEISHU_BOT_ID"
	DomainVariable = "FEISHU_DOMAIN"
	APIVariable    = "FEISHU_API_URL"
)

const (
	// A request holds 150 KB, and text that is encoded twice can grow sevenfold.
	maxMessageBytes  = 20_000
	maxDownloadBytes = 50 << 20
	messagesPath     = "/open-apis/im/v1/messages"
)

// Describe describes Feishu.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "Feishu/Lark",
		Variables: []platform.Variable{
			{Name: AppVariable, Ask: "The app id", Required: true},
			{Name: SecretVariable, Secret: true, Ask: "The app secret", Required: true},
			{Name: TokenVariable, Secret: true, Ask: "The verification token", Shelf: store.Inbound},
			{Name: KeyVariable, Secret: true, Ask: "The encrypt key, if there is one", Shelf: store.Inbound},
			{Name: BotVariable, Shelf: store.Inbound},
		},
		Guide:        "At https://open.feishu.cn/app, create an app with a bot. For Lark, first set FEISHU_DOMAIN to lark.",
		WithoutRelay: "It needs a public address and no relay.",
		Receiver: func(cfg *config.Config, _ store.Store) channel.Receiver {
			if cfg.Env[TokenVariable]+cfg.Env[KeyVariable] == "" {
				return nil
			}
			return receiver{token: cfg.Env[TokenVariable], key: cfg.Env[KeyVariable], bot: cfg.Env[BotVariable]}
		},
		Sender: platform.SenderOf(newClient), Check: check,
		Register: platform.ByHand(func(_ *config.Config, address string) string {
			return "Under Events & Callbacks, set the request URL to " + address + ", add im.message.receive_v1, and publish the app."
		}),
	}
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	info, err := c.call(ctx, httpapi.Request{Method: http.MethodGet, Path: "/open-apis/bot/v3/info"})
	if err != nil {
		return platform.Identity{}, fmt.Errorf("check %s and %s: %w", AppVariable, SecretVariable, err)
	}
	return platform.Identity{Name: info.Bot.Name, Learned: map[string]string{BotVariable: info.Bot.ID}}, nil
}

type client struct {
	api   *httpapi.Client
	token httpapi.Token
}

// answer holds the fields of all the calls that are made.
type answer struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
	Token   string `json:"tenant_access_token"`
	Seconds int    `json:"expire"`
	Bot     struct {
		Name string `json:"app_name"`
		ID   string `json:"open_id"`
	} `json:"bot"`
	Data struct {
		ID   string `json:"message_id"`
		File string `json:"file_key"`
	} `json:"data"`
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, AppVariable, SecretVariable); err != nil {
		return nil, err
	}
	host := "https://open.feishu.cn"
	if strings.EqualFold(cfg.Env[DomainVariable], "lark") {
		host = "https://open.larksuite.com"
	}
	api, err := httpapi.New(cfg, Platform, APIVariable, host)
	c := &client{api: api}
	c.token.Issue = func(ctx context.Context) (string, int, error) {
		app := map[string]string{"app_id": cfg.Env[AppVariable], "app_secret": cfg.Env[SecretVariable]}
		got, err := c.do(ctx, httpapi.Request{Path: "/open-apis/auth/v3/tenant_access_token/internal", JSON: app})
		return got.Token, got.Seconds, err
	}
	return c, err
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func (c *client) call(ctx context.Context, request httpapi.Request) (got answer, err error) {
	err = c.token.Use(ctx, func(token string) error {
		request.Header = bearer(token)
		got, err = c.do(ctx, request)
		return err
	})
	return got, err
}

func (c *client) do(ctx context.Context, request httpapi.Request) (got answer, err error) {
	response, err := c.api.Do(ctx, request)
	if err != nil {
		return got, err
	}
	if json.Unmarshal(response.Body, &got) != nil || got.Code == 0 {
		err = c.api.Decode(response, &got)
		return got, err
	}
	switch got.Code {
	case 99991400, 230020:
		seconds, _ := strconv.ParseFloat(response.Header.Get("X-Ogw-Ratelimit-Reset"), 64) // With none, the wait is the shortest.
		return got, httpapi.Wait(seconds)
	case 99991661, 99991663:
		response.Status = http.StatusUnauthorized
	default:
		response.Status = max(response.Status, http.StatusBadRequest)
	}
	return got, c.api.Refuse(response, strconv.Itoa(got.Code), got.Message)
}

// Traits does not rely on the key, which lasts only an hour.
func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in Feishu, as plain text."}
}

// plain keeps a reply from holding a tag, with which it could mention everyone.
type plain struct{ markup.Plain }

func (plain) Escape(text string, _ bool) string { return strings.ReplaceAll(text, "<at", "<\u200bat") }

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: plain{}, Limit: maxMessageBytes, Length: markup.Bytes}.Split(markdown)
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	kind, content := "text", map[string]string{"text": message.Marked(message.Piece.Markup)}
	if message.File != nil {
		key, err := c.upload(ctx, message.File)
		if err != nil {
			return "", err
		}
		kind, content = "file", map[string]string{"file_key": key}
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return "", err
	}
	to, body := message.To, map[string]string{"msg_type": kind, "content": string(encoded), "uuid": fmt.Sprintf("%.50s", message.Key)}
	path := messagesPath + "?receive_id_type=chat_id"
	switch {
	case to.Thread != "":
		path = messagesPath + "/" + url.PathEscape(to.Thread) + "/reply"
	case strings.HasPrefix(to.Chat, "ou_"):
		path = messagesPath + "?receive_id_type=open_id"
		fallthrough
	default:
		body["receive_id"] = to.Chat
	}
	sent, err := c.call(ctx, httpapi.Request{Path: path, JSON: body})
	return sent.Data.ID, err
}

func (c *client) upload(ctx context.Context, file *channel.File) (string, error) {
	request, err := httpapi.Upload("/open-apis/im/v1/files", map[string]string{"file_type": "stream", "file_name": httpapi.FileName(file)}, "file", file)
	if err != nil {
		return "", err
	}
	stored, err := c.call(ctx, request)
	return stored.Data.File, err
}

func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) (data []byte, err error) {
	err = c.token.Use(ctx, func(token string) error {
		data, err = c.api.Download(ctx, httpapi.Request{Path: messagesPath + "/" + attachment.Ref, Header: bearer(token), MaxBytes: maxDownloadBytes}, attachment.Size)
		return err
	})
	return data, err
}

// resource is the Ref of a message's image or file.
func resource(message, image, file string) string {
	kind := "image"
	if file != "" {
		kind = "file"
	}
	return url.PathEscape(message) + "/resources/" + url.PathEscape(cmp.Or(file, image)) + "?type=" + kind
}
