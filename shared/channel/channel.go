// Package channel is what a chat platform looks like to the rest of Talaria.
//
// An adapter only translates. Who may speak and when the bot answers is decided
// in the gateway; ordering, retries and repeats are handled by the outbox.
package channel

import "talaria/shared/base/messaging"

// Piece is as much of a reply as fits in one message.
type Piece struct {
	// Markup is in the platform's own form; Plain is sent if the platform rejects that.
	Markup, Plain string
}

// RepeatMark heads a message that may have been sent before. Split leaves room for it and a newline.
const RepeatMark = "(possible repeat)"

// File is sent as a native attachment.
type File struct {
	Name, MediaType string
	Data            []byte
	Voice           bool
}

// Outgoing is one message: a piece of text, or a file.
type Outgoing struct {
	To    messaging.Address
	Kind  messaging.Kind
	Piece Piece
	File  *File
	// Enclosures go with the text, where Traits asks for that.
	Enclosures []*File
	Buttons    []messaging.Button
	// Key is the same for every attempt at this message, for platforms that deduplicate.
	Key string
	// Input is the id of the inbox item that led to it, if any.
	Input string
	// Last is set on the final message of a reply.
	Last bool
	// Replace is the id of an earlier preview, which this one overwrites. An edit that changes nothing succeeds.
	Replace string
	// Repeat asks for RepeatMark at its head.
	Repeat bool
	// Draft is what a preview was made from.
	Draft Draft
}

// Draft is a running turn's answer so far, and a line about each of its latest tool calls.
type Draft struct {
	Text  string
	Tools []string
}

// Silent reports whether the message should make no sound, where the platform allows that.
func (o Outgoing) Silent() bool { return o.Kind == messaging.Preview }

// Marked puts RepeatMark at the head of text if the message asks for it.
func (o Outgoing) Marked(text string) string {
	if o.Repeat {
		return RepeatMark + "\n" + text
	}
	return text
}
