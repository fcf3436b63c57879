package turn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/base/clip"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

// clean makes text fit to store and send: valid Unicode, no NUL, no secret.
func (e *Engine) clean(text string) string {
	return e.Redact(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
}

// fingerprint is the same for calls that differ only in spacing or the order of their arguments.
func fingerprint(call model.Call) string {
	var fields map[string]json.RawMessage
	canonical := []byte(call.Arguments)
	if json.Unmarshal(canonical, &fields) == nil {
		canonical, _ = json.Marshal(fields) // It was just decoded.
	}
	return conversation.Digest(call.Name + "\x00" + string(canonical) + "\x00" + call.Problem)[:12]
}

// describe is one line about a call, for progress: its name and its first text argument.
func describe(call model.Call) string {
	decoder := json.NewDecoder(bytes.NewReader([]byte(call.Arguments)))
	line := "🔧 `" + inline(call.Name, 64) + "`"
	if _, err := decoder.Token(); err != nil {
		return line
	}
	for decoder.More() {
		var value json.RawMessage
		if _, err := decoder.Token(); err != nil || decoder.Decode(&value) != nil {
			break
		}
		var text string
		if json.Unmarshal(value, &text) == nil && strings.TrimSpace(text) != "" {
			return fmt.Sprintf("%s `%s`", line, inline(text, 60))
		}
	}
	return line
}

// inline fits text into a code span.
func inline(text string, characters int) string {
	return clip.Runes(strings.Join(strings.Fields(strings.ReplaceAll(clip.Runes(text, 4*characters), "`", "'")), " "), characters)
}

// without returns entries whose messages have been through strip, leaving the originals alone.
func without(entries []conversation.Entry, strip func(*model.Message)) []conversation.Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		message := *entries[i].Message
		strip(&message)
		entries[i].Message = &message
	}
	return entries
}

func reasoning(message *model.Message) { message.Replay = nil }

func images(message *model.Message) {
	if len(message.Images) > 0 {
		message.Images = nil
		message.Text += "\n[An image was here, but the model could not take it.]"
	}
}
