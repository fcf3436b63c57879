// Package voice speaks a chat's replies, once /voice has asked for that.
package voice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/clip"
	"talaria/shared/channel/markup"
	"talaria/shared/engine/attachment"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/media"
)

const (
	choice = "voice"
	// The modes: a voice note is answered with one, or every message is.
	inKind = "on"
	always = "tts"

	maxSpoken = 4000
	timeout   = time.Minute
)

// Replies follows answers with their speech.
type Replies struct {
	Media media.Service
	Files attachment.Dispatcher
	Log   *slog.Logger
}

// Command is /voice.
func (r Replies) Command() command.Command {
	return command.Command{Name: "voice", Usage: "[on|tts|off|status]", Summary: "Have my replies spoken too", Immediate: true, Run: r.choose}
}

func (r Replies) choose(_ context.Context, c *turn.Control) (string, error) {
	mode := c.Scene().Choices[choice]
	switch word := strings.ToLower(c.Arguments); {
	case word == "status":
	case word == "off", word == "" && mode != "":
		mode = ""
	case word == "", word == inKind, word == always:
		if err := r.Media.CanSpeak(); err != nil {
			return "", err
		}
		mode = cmp.Or(word, inKind)
	default:
		return "", errors.New("use /voice on, /voice tts, /voice off or /voice status")
	}
	c.Choose(choice, mode)
	return map[string]string{
		"": "Voice is off: I reply in text.", inKind: "Voice is on: a voice message gets a spoken reply too.", always: "Voice is on for every reply.",
	}[mode] + " The choices are `/voice on` (for voice messages), `/voice tts` (always) and `/voice off`.", nil
}

// Finish is a turn.Finisher. The text does not wait for its speech, which a crash may therefore skip.
func (r Replies) Finish(_ context.Context, ending *turn.Ending) error {
	mode, reply := ending.Choices[choice], ending.Reply
	wanted := mode == always || mode == inKind && ending.Turn.Spoken
	spoken := slices.ContainsFunc(reply.Files, func(file conversation.File) bool { return strings.HasPrefix(file.MediaType, "audio/") })
	if wanted && !spoken && ending.Status == turn.Answered && reply.To.Platform != "" {
		ending.After = append(ending.After, func(ctx context.Context) { r.follow(ctx, ending.Scene, reply) })
	}
	return nil
}

func (r Replies) follow(ctx context.Context, scene conversation.Scene, reply conversation.Reply) {
	var words strings.Builder
	for _, piece := range (markup.Format{Dialect: markup.Plain{}, Limit: 2 * maxSpoken, Length: markup.Runes}).Split(reply.Text) {
		words.WriteString(piece.Plain + "\n")
	}
	notice := conversation.Input{ID: scene.Input.ID + ":spoken", Kind: conversation.Notice, From: reply.To, Profile: scene.Input.Profile}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	audio, err := r.Media.Speak(limited, scene, clip.Runes(strings.TrimSpace(words.String()), maxSpoken-1))
	if err == nil {
		notice.Files, err = r.Files.Keep(ctx, scene, audio)
	}
	if err != nil {
		notice.Text = fmt.Sprintf("I could not speak that reply: %s. `/voice off` stops my trying.", err)
	}
	if err := r.Files.Conversations.Accept(ctx, scene.Conversation, notice); err != nil {
		r.Log.WarnContext(ctx, "a spoken reply was lost", "conversation", scene.Conversation, "error", err)
	}
}
