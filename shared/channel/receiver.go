package channel

import (
	"cmp"
	"net/http"
	"strings"

	"talaria/shared/base/messaging"
)

// Bearer is the token of a request's Authorization header.
func Bearer(request *http.Request) string {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Worded returns a message with its text trimmed. One with neither text nor files is left out, unless it is Unreadable.
func Worded(message Incoming) []Incoming {
	if message.Text = strings.TrimSpace(message.Text); message.Text != "" || len(message.Attachments) > 0 {
		message.Unreadable = ""
	} else if message.Unreadable == "" {
		return nil
	}
	return []Incoming{message}
}

// CutMention drops a name from the head of text, unless that is all that it says or the name goes on.
func CutMention(text, name string) (string, bool) {
	text = strings.TrimSpace(text)
	if name == "" || len(text) <= len(name) || !strings.EqualFold(text[:len(name)], name) {
		return text, false
	}
	rest := strings.TrimLeft(text[len(name):], " \n,:\u00a0\u2005")
	if rest == "" || rest == text[len(name):] {
		return text, false
	}
	return rest, true
}

// WithFileNames adds to the text of a message that is quoted the names of its files.
func WithFileNames(text string, files []messaging.Attachment) string {
	for _, file := range files {
		text += "\n[file " + cmp.Or(file.Name, file.MediaType) + "]"
	}
	return strings.TrimSpace(text)
}
