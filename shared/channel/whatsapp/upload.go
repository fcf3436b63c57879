package whatsapp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"talaria/shared/channel"
	"talaria/shared/channel/httpapi"
)

// documentTypes are the documents that WhatsApp takes besides plain text. A file's own type may be that of the zip which holds it.
var documentTypes = map[string]string{
	".pdf": "application/pdf", ".doc": "application/msword", ".xls": "application/vnd.ms-excel", ".ppt": "application/vnd.ms-powerpoint",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

// formOf returns the kind of message that shows a file, and the type under which WhatsApp takes it.
func formOf(file channel.File) (kind, mediaType string) {
	const maxImageBytes, maxPlayedBytes = 5 << 20, 16 << 20
	mediaType, _, _ = strings.Cut(file.MediaType, ";")
	switch mediaType {
	case "image/jpeg", "image/png":
		if len(file.Data) <= maxImageBytes {
			return "image", mediaType
		}
	case "audio/ogg", "audio/mpeg", "audio/mp4", "audio/aac", "audio/amr", "video/mp4", "video/3gpp":
		if len(file.Data) <= maxPlayedBytes {
			return path.Dir(mediaType), mediaType
		}
	}
	if known, ok := documentTypes[strings.ToLower(path.Ext(file.Name))]; ok {
		return "document", known
	}
	if strings.HasPrefix(mediaType, "text/") || utf8.Valid(file.Data) && bytes.IndexByte(file.Data, 0) < 0 {
		return "document", "text/plain"
	}
	return "document", mediaType
}

// sendFile says in the chat why a file is missing, if WhatsApp will not take it.
func (c *client) sendFile(ctx context.Context, message channel.Outgoing) (string, error) {
	file := *message.File
	kind, mediaType := formOf(file)
	file.MediaType = mediaType
	request, err := httpapi.Upload(c.number+"/media", map[string]string{"messaging_product": Platform, "type": file.MediaType}, "file", &file)
	if err != nil {
		return "", err
	}
	var stored struct {
		ID string `json:"id"`
	}
	if err := c.call(ctx, request, &stored); errors.Is(err, channel.ErrRejected) {
		note := fmt.Sprintf("WhatsApp would not take %s. It takes PDF, Office and text files, JPEG and PNG images of up to 5 MB, "+
			"and MP3, AAC, Opus and MP4 recordings of up to 16 MB. Ask me for it in one of those forms.", httpapi.FileName(&file))
		return c.post(ctx, message.To.Chat, "text", object{"body": message.Marked(note), "preview_url": false})
	} else if err != nil {
		return "", err
	}
	content := object{"id": stored.ID}
	if kind == "document" {
		content["filename"] = httpapi.FileName(&file)
	}
	if message.Repeat && kind != "audio" {
		content["caption"] = channel.RepeatMark
	}
	return c.post(ctx, message.To.Chat, kind, content)
}
