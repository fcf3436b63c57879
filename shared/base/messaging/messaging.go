// Package messaging holds the words that stored records and chat platforms share: addresses, attachments and buttons.
package messaging

// Address says where a message goes.
type Address struct {
	Platform string `json:"platform"`
	Chat     string `json:"chat"`
	Thread   string `json:"thread,omitempty"`
	// Message is the platform's id of the message being answered, if any.
	Message string `json:"message,omitempty"`
	Group   bool   `json:"group,omitempty"`
	// Apart makes a direct chat's thread a conversation of its own, as in mail.
	Apart bool `json:"apart,omitempty"`
	// Awaited means that the platform shows the message as pending until it gets a reply of its own.
	Awaited bool `json:"awaited,omitempty"`
	// Extra is the adapter's own, such as a mail subject.
	Extra map[string]string `json:"extra,omitempty"`
}

// SameChat reports whether two addresses share an order of messages and a rate limit.
func (a Address) SameChat(b Address) bool { return a.Platform == b.Platform && a.Chat == b.Chat }

// Attachment is a file that came with a message and has not been fetched yet.
type Attachment struct {
	// Ref is whatever the adapter needs to fetch it.
	Ref       string `json:"ref"`
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Size      int64  `json:"size,omitempty"`
	// Voice marks the sender's spoken words, as opposed to an audio file.
	Voice bool `json:"voice,omitempty"`
}

// Button offers a choice. Pressing it sends Command, a slash command of at most 64 bytes, in the presser's name.
type Button struct {
	Label   string `json:"label"`
	Command string `json:"command"`
}

// Kind says what an outgoing message is for.
type Kind string

// The kinds.
const (
	// Answer ends a turn or answers a command.
	Answer Kind = "answer"
	// Failure ends a turn that has no answer, and says why.
	Failure Kind = "failure"
	// Question is what a parked turn waits on.
	Question Kind = "question"
	// Notice is anything else that is stored before it is sent.
	Notice Kind = "notice"
	// Preview is an answer still being written, or tool progress. It is not stored.
	Preview Kind = "preview"
)

// UnknownAccount stands for an author whom the platform does not vouch for.
const UnknownAccount = "?"
