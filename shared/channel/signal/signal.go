// Package signal translates between Talaria and a signal-cli daemon's HTTP interface.
package signal

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

// Platform is Signal's name in addresses and accounts.
const Platform = "signal"

// The variables that set up a number.
const (
	URLVariable     = "SIGNAL_HTTP_URL"
	AccountVariable = "SIGNAL_ACCOUNT"
)

const (
	maxMessageBytes  = 2000
	maxDownloadBytes = 50 << 20
)

type object = map[string]any

// Describe describes Signal.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "Signal", Held: true,
		Variables: []platform.Variable{
			{Name: URLVariable, Ask: "The daemon's address, such as http://127.0.0.1:8080", Required: true},
			{Name: AccountVariable, Ask: "The bot's number, such as +15550100", Required: true},
		},
		Guide:        "Register a number of the bot's own with signal-cli, and run `signal-cli daemon --http --receive-mode on-connection`.",
		WithoutRelay: "Nothing works without the relay, or `talaria serve`, beside the daemon.",
		Sender:       platform.SenderOf(newClient), Check: check, Listen: listen,
	}
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	c, err := newClient(cfg)
	if err != nil {
		return platform.Identity{}, err
	}
	var groups []json.RawMessage
	if err := c.call(ctx, "listGroups", object{}, &groups); err != nil {
		return platform.Identity{}, fmt.Errorf("check %s and %s: %w", URLVariable, AccountVariable, err)
	}
	return platform.Identity{Name: c.account}, nil
}

type client struct {
	api     *httpapi.Client
	account string
}

func newClient(cfg *config.Config) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, URLVariable, AccountVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, URLVariable, "")
	return &client{api, cfg.Env[AccountVariable]}, err
}

func (c *client) call(ctx context.Context, method string, params object, result any) error {
	params["account"] = c.account
	var answer struct {
		Result json.RawMessage `json:"result"`
		Error  struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	body := object{"jsonrpc": "2.0", "id": "1", "method": method, "params": params}
	if err := c.api.Call(ctx, httpapi.Request{Path: "/api/v1/rpc", JSON: body, Timeout: httpapi.FileTimeout, MaxBytes: 2 * maxDownloadBytes}, &answer); err != nil {
		return err
	}
	const ioFault, rateLimit, internalFault = -3, -5, -32603
	status := http.StatusBadRequest
	switch answer.Error.Code {
	case 0:
		return c.api.Decode(httpapi.Response{Status: http.StatusOK, Body: answer.Result}, result)
	case rateLimit:
		return httpapi.Wait(60)
	case ioFault, internalFault:
		status = http.StatusBadGateway
	}
	return c.api.Refuse(httpapi.Response{Status: status}, strconv.Itoa(answer.Error.Code), answer.Error.Message)
}

func (*client) Traits() channel.Traits {
	return channel.Traits{Files: true, Hint: "Your replies are read in Signal, on a phone, as plain text."}
}

func (*client) Split(markdown string) []channel.Piece {
	return markup.Format{Dialect: markup.Plain{}, Limit: maxMessageBytes, Length: markup.Bytes}.Split(markdown)
}

func chatOf(address messaging.Address) object {
	if address.Group {
		return object{"groupId": address.Chat}
	}
	return object{"recipient": address.Chat}
}

type outcome struct {
	Type string `json:"type"`
}

func (c *client) Send(ctx context.Context, message channel.Outgoing) (string, error) {
	params := chatOf(message.To)
	if params["message"] = message.Marked(message.Piece.Markup); !message.To.Group {
		params["recipient"] = []string{message.To.Chat}
	}
	if file := message.File; file != nil {
		mediaType, _, _ := strings.Cut(cmp.Or(file.MediaType, "application/octet-stream"), ";")
		name := strings.NewReplacer(";", "_", ",", "_").Replace(httpapi.FileName(file))
		params["attachments"] = []string{"data:" + mediaType + ";filename=" + name + ";base64," + base64.StdEncoding.EncodeToString(file.Data)}
	}
	var sent struct {
		Time     json.Number `json:"timestamp"`
		Outcomes []outcome   `json:"results"`
	}
	err := c.call(ctx, "send", params, &sent)
	if len(sent.Outcomes) > 0 && !slices.Contains(sent.Outcomes, outcome{"SUCCESS"}) {
		err = fmt.Errorf("%w: Signal reported %s", channel.ErrRejected, sent.Outcomes[0].Type)
	}
	return sent.Time.String(), err
}

func (c *client) Fetch(ctx context.Context, from messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if attachment.Size > maxDownloadBytes {
		return nil, errors.New("that file is over 50 MB, the most that I can download here; send a smaller one, or a link")
	}
	params := chatOf(from)
	params["id"] = attachment.Ref
	var file struct {
		Data []byte `json:"data"`
	}
	err := c.call(ctx, "getAttachment", params, &file)
	return file.Data, err
}
