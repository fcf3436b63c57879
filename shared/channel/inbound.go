package channel

import (
	"errors"
	"net/http"

	"talaria/shared/base/messaging"
)

// Incoming is one message or button press, as the platform vouches for it.
type Incoming struct {
	// ID is unique on the platform, and the same each time the message is delivered.
	ID   string
	From messaging.Address
	// Account is the platform's id of the sender. Name is of their own choosing.
	Account, Name string
	// Bot marks any sender that is not a person, this bot included.
	Bot bool
	// Text has no leading mention of the bot, and a command in it has no bot name.
	Text string
	// Addressed means that it mentions the bot or replies to it.
	Addressed bool
	// Pressed means that Text is the command of a button.
	Pressed bool
	// Forwarded means that someone other than the sender wrote it.
	Forwarded bool
	// Quote is the message that this one replies to. QuoteAccount is
	// its author: empty for this bot, UnknownAccount if that cannot be told.
	Quote, QuoteAccount string
	Attachments         []messaging.Attachment
	// Aliases are the names under which it was sent to the bot, any of which may be a group's.
	Aliases []string
	// Bundle is shared by the parts of an album.
	Bundle string
	// Continued marks text so long that the platform may have cut it in two.
	Continued bool
	// Unreadable names, in the sender's words, a kind of message that gave no text and no files: "a poll", or UnknownKind.
	Unreadable string
}

// UnknownKind is Unreadable for a kind that has no better name.
const UnknownKind = "that kind of message"

// Delivery is what one request held.
type Delivery struct {
	// Messages is empty for a handshake, or an event that is knowingly ignored.
	Messages []Incoming
	// Response, unless empty, is the body of the acknowledgement.
	Response     []byte
	ResponseType string
	// Unheard, unless empty, replaces Response if no reply will follow, for a platform that would keep the sender waiting.
	Unheard []byte
}

// Receiver verifies and translates one platform's webhook requests.
type Receiver interface {
	// Receive wraps one of the errors below if the request is at fault.
	// After any other error the platform is asked to deliver it again.
	Receive(request *http.Request, body []byte) (Delivery, error)
}

var (
	// ErrForged means that a request does not prove that it comes from the platform.
	ErrForged = errors.New("the request is not verified")
	// ErrMalformed means that a request is not in the platform's format.
	ErrMalformed = errors.New("the request is malformed")
)

// ForwardedTaint is the taint of an input whose message was Forwarded.
const ForwardedTaint = "a forwarded message"

// QuotedTaint is that of one that replies to a stranger. Its own text is still its sender's.
const QuotedTaint = "a quoted message"
