package turn

import (
	"encoding/json"
	"slices"
	"strings"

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
