package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
)

const (
	maxUploadBytes = 50 << 20
	maxPhotoBytes  = 10 << 20
)

var errTooBigToFetch = errors.New("that file is over 20 MB, the most that Telegram lets a bot download; send a smaller one, or a link")

func (c *Client) sendFile(ctx context.Context, message channel.Outgoing) (string, error) {
	file := message.File
	if len(file.Data) > maxUploadBytes {
		return "", fmt.Errorf("%w: %s is over Telegram's limit of 50 MB", channel.ErrRejected, file.Name)
	}
	kind := "Document"
	if file.Voice {
		kind = "Voice"
	} else if (file.MediaType == "image/jpeg" || file.MediaType == "image/png") && len(file.Data) <= maxPhotoBytes {
		kind = "Photo"
	}
	id, err := c.upload(ctx, kind, message)
	if kind != "Document" && refusedFor(err, "photo", "image", "voice") {
		return c.upload(ctx, "Document", message)
	}
	return id, err
}

func (c *Client) upload(ctx context.Context, kind string, message channel.Outgoing) (string, error) {
	fields := map[string]string{"chat_id": message.To.Chat, "message_thread_id": message.To.Thread}
	if message.Repeat {
		fields["caption"] = channel.RepeatMark
	}
	if keys := keyboardOf(message.Buttons); keys != nil {
		encoded, err := json.Marshal(keys)
		if err != nil {
			return "", err
		}
		fields["reply_markup"] = string(encoded)
	}
	request, err := httpapi.Upload("send"+kind, fields, strings.ToLower(kind), message.File)
	if err != nil {
		return "", err
	}
	return idOf(do[sentMessage](ctx, c, request))
}

// Fetch implements channel.Fetcher.
func (c *Client) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if attachment.Size > maxDownloadBytes {
		return nil, errTooBigToFetch
	}
	file, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, c, "getFile", map[string]string{"file_id": attachment.Ref})
	if refusedFor(err, "too big") {
		return nil, errTooBigToFetch
	}
	if err != nil {
		return nil, err
	}
	return c.api.Download(ctx, httpapi.Request{Path: "/file/bot" + c.token + "/" + file.Path, MaxBytes: maxDownloadBytes}, attachment.Size)
}
