// Package dingtalk translates between Talaria and a DingTalk robot in HTTP mode.
package dingtalk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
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

// Platform is DingTalk's name in routes, addresses and accounts.
const Platform = "dingtalk"

// The variables that set up a robot.
const (
	ClientVariable = "DINGTALK_CLIENT_ID"
	SecretVariable = "DINGTALK_CLIENT_SECRET"
	APIVariable    = "DINGTALK_API_URL"
)

const (
	maxMessageBytes  = 4000
	maxDownloadBytes = 50 << 20
)

// Describe describes DingTalk.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "DingTalk",
		Variables: []platform.Variable{
			{Name: ClientVariable, Ask: "The client id", Required: true},
			{Name: SecretVariable, Secret: true, Ask: "The client secret", Shelf: store.Inbound, Required: true},
		},
		Guide:        "At https://open-dev.dingtalk.com, create an internal app with a robot that may send messages.",
		WithoutRelay: "It needs a public address and no relay.",
		Receiver: platform.ClosedWithout(SecretVariable, func(cfg *config.Config, _ store.Store) channel.Receiver {
			return receiver{cfg.Env[SecretVariable]}
		}),
		Sender: platform.SenderOf(newClient), Check: check,
		Register: platform.ByHand(func(_ *config.Config, address string) string {
			return "Set the robot's receiving mode to HTTP and its address to " + address + ", and publish it."
		}),
	}
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	if _, _, err := c.token.Issue(ctx); err != nil {
		return platform.Identity{}, fmt.Errorf("check %s and %s: %w", ClientVariable, SecretVariable, err)
	}
	return platform.Identity{Name: c.robot}, nil
}

type client struct {
	api   *httpapi.Client
	token httpapi.Token
	// Files are uploaded to the host of the older API.
	robot, older string
}

// answer holds the fields of all the calls that are made.
type answer struct {
	Code     string `json:"code"`
	Number   int    `json:"errcode"`
	Token    string `json:"accessToken"`
	Seconds  int    `json:"expireIn"`
	ID       string `json:"processQueryKey"`
	Download string `json:"downloadUrl"`
	Media    string `json:"media_id"`
	// Limited lists the people who got nothing because of a rate limit.
	Limited []string `json:"flowControlledStaffIdList"`
	Invalid []string `json:"invalidStaffIdList"`
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, ClientVariable, SecretVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, APIVariable, "https://api.dingtalk.com")
	c := &client{api: api, robot: cfg.Env[ClientVariable], older: strings.TrimRight(cmp.Or(cfg.Env[APIVariable], "https://oapi.dingtalk.com"), "/")}
	c.token.Issue = func(ctx context.Context) (string, int, error) {
		app := map[string]string{"appKey": c.robot, "appSecret": cfg.Env[SecretVariable]}
		got, err := c.do(ctx, httpapi.Request{Path: "/v1.0/oauth2/accessToken", JSON: app})
		return got.Token, got.Seconds, err
	}
	return c, err
}

func (c *client) call(ctx context.Context, request httpapi.Request) (got answer, err error) {
	err = c.token.Use(ctx, func(token string) error {
		request.Header = http.Header{"X-Acs-Dingtalk-Access-Token": {token}}
		if strings.HasSuffix(request.Path, "access_token=") {
			request.Path += url.QueryEscape(token)
		}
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
	switch {
	case json.Unmarshal(response.Body, &got) != nil:
	case strings.Contains(got.Code, "QpsLimit"), strings.Contains(got.Code, "too.fast"), len(got.Limited) > 0:
		return got, httpapi.Wait(60)
	case got.Code == "InvalidAuthentication", got.Number == 40014:
		response.Status = http.StatusUnauthorized
	case got.Number != 0, len(got.Invalid) > 0:
		return got, c.api.Refuse(httpapi.Response{Status: http.StatusBadRequest}, strconv.Itoa(got.Number), string(response.Body))
	}
	err = c.api.Decode(response, &got)
	return got, err
}

func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in DingTalk, as plain text."}
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Plain{}, Limit: maxMessageBytes, Length: markup.Bytes}.Split(markdown)
}

type post struct {
	Robot    string   `json:"robotCode"`
	Template string   `json:"msgKey"`
	Values   string   `json:"msgParam"`
	Group    string   `json:"openConversationId,omitempty"`
	People   []string `json:"userIds,omitempty"`
}

// Send does not use a message's own reply address, which lapses and which nothing signs.
func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	template, values := "sampleText", map[string]string{"content": message.Marked(message.Piece.Markup)}
	if file := message.File; file != nil {
		media, err := c.upload(ctx, file)
		if err != nil {
			return "", err
		}
		name := httpapi.FileName(file)
		template, values = "sampleFile", map[string]string{"mediaId": media, "fileName": name, "fileType": strings.TrimPrefix(path.Ext(name), ".")}
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return "", err
	}
	route, body := "/v1.0/robot/oToMessages/batchSend", post{Robot: c.robot, Template: template, Values: string(encoded)}
	if message.To.Group {
		route, body.Group = "/v1.0/robot/groupMessages/send", message.To.Chat
	} else {
		body.People = []string{message.To.Chat}
	}
	sent, err := c.call(ctx, httpapi.Request{Path: route, JSON: body})
	return sent.ID, err
}

func (c *client) upload(ctx context.Context, file *channel.File) (string, error) {
	request, err := httpapi.Upload(c.older+"/media/upload?type=file&access_token=", nil, "media", file)
	if err != nil {
		return "", err
	}
	stored, err := c.call(ctx, request)
	return stored.Media, err
}

func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	file, err := c.call(ctx, httpapi.Request{Path: "/v1.0/robot/messageFiles/download", JSON: map[string]string{"robotCode": c.robot, "downloadCode": attachment.Ref}})
	if err != nil {
		return nil, err
	}
	if file.Download == "" {
		return nil, errors.New("that file is no longer kept by DingTalk; send it again")
	}
	return c.api.Download(ctx, httpapi.Request{Path: file.Download, MaxBytes: maxDownloadBytes}, attachment.Size)
}
