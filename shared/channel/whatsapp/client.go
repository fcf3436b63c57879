package whatsapp

import (
	"cmp"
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
	"talaria/shared/store"
)

const (
	maxDownloadBytes = 50 << 20
	codeWindowClosed = "131047"
	// One person may be sent about one message in this many seconds.
	pairSeconds = 6
)

var versioned = regexp.MustCompile(`/v\d+\.\d+/*$`)

// client calls the Graph API. It is a channel.Sender, Typist and Fetcher.
type client struct {
	api *httpapi.Client
	// version and number are paths.
	version, number string
	// template is "name" or "name:language".
	template string
	windows  windows
}

func newClient(cfg *config.Config, table store.Table) (*client, error) {
	if err := platform.Need(cfg.Env, Platform, NumberVariable, TokenVariable); err != nil {
		return nil, err
	}
	api, err := httpapi.New(cfg, Platform, APIVariable, "https://graph.facebook.com")
	if err != nil {
		return nil, err
	}
	api.Header.Set("Authorization", "Bearer "+cfg.Env[TokenVariable])
	c := &client{api: api, template: cfg.Env[TemplateVariable], windows: windows{cfg.Agent, table}}
	if !versioned.MatchString(cfg.Env[APIVariable]) {
		c.version = "/" + url.PathEscape(cmp.Or(cfg.Env[VersionVariable], "v24.0"))
	}
	c.number = c.version + "/" + url.PathEscape(cfg.Env[NumberVariable])
	return c, nil
}

func (c *client) call(ctx context.Context, request httpapi.Request, result any) error {
	response, err := c.api.Do(ctx, request)
	if err != nil {
		return err
	}
	var answer struct {
		Error struct {
			Code    json.Number `json:"code"`
			Message string      `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(response.Body, &answer) != nil || answer.Error.Code == "" {
		return c.api.Decode(response, result)
	}
	switch answer.Error.Code { // Meta reports most faults with a 400.
	case "4", "80007", "130429", "131056":
		return httpapi.Wait(pairSeconds)
	case "0", "190":
		response.Status = http.StatusUnauthorized
	case "1", "2", "131000", "131016":
		response.Status = http.StatusBadGateway
	}
	return c.api.Refuse(response, answer.Error.Code.String(), answer.Error.Message)
}

// Fetch implements channel.Fetcher.
func (c *client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	var file struct {
		URL  string      `json:"url"`
		Size json.Number `json:"file_size"`
	}
	if err := c.call(ctx, httpapi.Request{Method: http.MethodGet, Path: c.version + "/" + url.PathEscape(attachment.Ref)}, &file); err != nil {
		return nil, err
	}
	if !c.api.Owns(file.URL, "fbsbx.com", "facebook.com", "whatsapp.net") { // The token goes with the request.
		return nil, errors.New("the file is not kept by WhatsApp")
	}
	size, _ := file.Size.Int64() // With none, the download is still bounded.
	return c.api.Download(ctx, httpapi.Request{Path: file.URL, MaxBytes: maxDownloadBytes}, max(size, attachment.Size))
}
