// Package attachment moves files between a chat and its scope's workspace.
package attachment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
	"unicode"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/engine/turn"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
)

const (
	fetchTimeout = 3 * time.Minute
	// hearTimeout is short, because the sender sees only typing meanwhile.
	hearTimeout    = 45 * time.Second
	maxAttachments = 20
	maxImageBytes  = 20 << 20
	fetchesAtOnce  = 3
)

// Transcriber turns a voice note into text. Its errors are shown to the sender.
type Transcriber func(context.Context, conversation.Scene, channel.File) (string, error)

// Receiver saves what comes with a message.
type Receiver struct {
	Senders channel.Senders
	Open    func(conversation.Scene) sandbox.Workspace
	// Transcribe is nil if that is not set up.
	Transcribe Transcriber
}

// Preface is a turn.Preface. A message none of whose attachments could be had is refused with the reasons.
func (r *Receiver) Preface(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	attachments := scene.Input.Attachments
	if len(attachments) > maxAttachments {
		return turn.Addition{Refusal: fmt.Sprintf("A message may have %d attachments, and that one has %d. Send them in parts.", maxAttachments, len(attachments))}, nil
	}
	parts := make([]turn.Addition, len(attachments))
	var fetches sync.WaitGroup
	slots := make(chan struct{}, fetchesAtOnce)
	for i, attachment := range attachments {
		fetches.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			var err error
			if parts[i], err = r.receive(ctx, scene, i, attachment); err != nil {
				parts[i].Refusal = fmt.Sprintf("I could not take in %s: %s.", describe(attachment), strings.TrimSuffix(err.Error(), "."))
			}
		})
	}
	fetches.Wait()
	return join(parts), nil
}

func join(parts []turn.Addition) turn.Addition {
	var whole turn.Addition
	var refusals []string
	for _, part := range parts {
		if part.Refusal != "" {
			refusals, part.Text = append(refusals, part.Refusal), "[Tell the sender: "+part.Refusal+"]"
		}
		whole.Text = strings.TrimSpace(whole.Text + "\n" + part.Text)
		whole.Spoken = strings.TrimSpace(whole.Spoken + "\n" + part.Spoken)
		whole.Images = append(whole.Images, part.Images...)
	}
	if len(refusals) == len(parts) {
		whole.Refusal = strings.Join(refusals, "\n")
	}
	return whole
}

func describe(attachment messaging.Attachment) string {
	if attachment.Voice {
		return "your voice note"
	}
	return "`" + plainName(attachment.Name, attachment.MediaType) + "`"
}

func (r *Receiver) receive(ctx context.Context, scene conversation.Scene, position int, attachment messaging.Attachment) (turn.Addition, error) {
	if attachment.Voice && r.Transcribe == nil {
		return turn.Addition{}, errors.New("no transcription is set up (see stt in the settings), so please write instead")
	}
	data, err := r.fetch(ctx, scene.Input.From, attachment)
	if err != nil {
		return turn.Addition{}, err
	}
	name := plainName(attachment.Name, attachment.MediaType)
	if attachment.Voice {
		return r.hear(ctx, scene, channel.File{Name: name, MediaType: attachment.MediaType, Data: data, Voice: true})
	}
	var addition turn.Addition
	if kind := http.DetectContentType(data); strings.HasPrefix(kind, "image/") && strings.ContainsRune(string(data[:min(len(data), 512)]), 0) && len(data) <= maxImageBytes {
		addition.Images = llm.Shrunk(model.Image{MediaType: kind, Data: data})
	}
	// The folder is the same if this is run again, and keeps two files of one name apart.
	target := path.Join(sandbox.AttachmentsDir, conversation.Digest(fmt.Sprint(scene.Input.ID, "/", position))[:8], name)
	workspace := r.Open(scene)
	if err := workspace.Write(ctx, sandbox.File{Path: target, Data: data}); err != nil {
		if addition.Images == nil {
			return turn.Addition{}, err
		}
		addition.Text = "[An attached image could not be saved: " + err.Error() + "]"
		return addition, nil
	}
	addition.Text = fmt.Sprintf("[Attached, %d bytes: %s]", len(data), workspace.Traits().Short(target))
	return addition, nil
}

func (r *Receiver) fetch(ctx context.Context, from messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if attachment.Size > sandbox.MaxFileBytes {
		return nil, fmt.Errorf("it is %w", sandbox.ErrTooLarge)
	}
	sender, err := r.Senders(from.Platform)
	if err != nil {
		return nil, err
	}
	fetcher, ok := sender.(channel.Fetcher)
	if !ok {
		return nil, fmt.Errorf("files cannot be fetched from %s", from.Platform)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	return fetcher.Fetch(ctx, from, attachment)
}

func (r *Receiver) hear(ctx context.Context, scene conversation.Scene, file channel.File) (turn.Addition, error) {
	ctx, cancel := context.WithTimeout(ctx, hearTimeout)
	defer cancel()
	words, err := r.Transcribe(ctx, scene, file)
	switch {
	case err != nil && ctx.Err() != nil:
		return turn.Addition{}, fmt.Errorf("its transcription took over %s; try again, or write instead", hearTimeout)
	case err != nil:
		return turn.Addition{}, err
	case strings.TrimSpace(words) == "":
		return turn.Addition{}, errors.New("no words could be heard in it")
	}
	return turn.Addition{Text: "[Transcribed from a voice note]", Spoken: words}, nil
}

// plainName makes a sender's name for a file safe in a path, a command and a prompt.
func plainName(name, mediaType string) string {
	const maxLetters = 60
	letters := []rune(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.N, unicode.M) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name[strings.LastIndexAny(name, `/\`)+1:]))
	name = strings.TrimLeft(string(letters[max(0, len(letters)-maxLetters):]), ".-")
	return cmp.Or(name, "file"+extensionOf(mediaType))
}
