package agenttest

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

// PlatformName is the recording platform's name in addresses.
const PlatformName = "test"

// Platform records what it is sent. Set its fields before the agent runs.
type Platform struct {
	// Can says what it can do besides buttons and files.
	Can channel.Traits
	// PieceBytes, unless zero, is where replies are split.
	PieceBytes int
	// Fault, if set, sees each send first. The message is shown if it returns shown, whatever the error.
	Fault func(channel.Outgoing) (shown bool, err error)
	// Attachments are what Fetch finds, by reference.
	Attachments map[string][]byte

	mu    sync.Mutex
	shown []channel.Outgoing
}

// Traits implements channel.Sender.
func (p *Platform) Traits() channel.Traits {
	traits := p.Can
	traits.Buttons, traits.Files = true, true
	return traits
}

// Split implements channel.Sender.
func (p *Platform) Split(markdown string) []channel.Piece {
	var pieces []channel.Piece
	for p.PieceBytes > 0 && len(markdown) > p.PieceBytes {
		pieces = append(pieces, channel.Piece{Markup: markdown[:p.PieceBytes], Plain: markdown[:p.PieceBytes]})
		markdown = markdown[p.PieceBytes:]
	}
	return append(pieces, channel.Piece{Markup: markdown, Plain: markdown})
}

// Send implements channel.Sender.
func (p *Platform) Send(_ context.Context, message channel.Outgoing) (id string, err error) {
	shown := true
	if p.Fault != nil {
		shown, err = p.Fault(message)
	}
	if !shown {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if at, wrong := strconv.Atoi(message.Replace); wrong == nil {
		p.shown[at] = message
		return message.Replace, err
	}
	p.shown = append(p.shown, message)
	return strconv.Itoa(len(p.shown) - 1), err
}

// Erase implements channel.Eraser.
func (p *Platform) Erase(_ context.Context, _ messaging.Address, id string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	at, err := strconv.Atoi(id)
	if err == nil {
		p.shown[at] = channel.Outgoing{}
	}
	return err
}

// Fetch implements channel.Fetcher.
func (p *Platform) Fetch(_ context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	data, ok := p.Attachments[attachment.Ref]
	if !ok {
		return nil, channel.ErrRejected
	}
	return data, nil
}

// Messages are those that the chats show now, oldest first.
func (p *Platform) Messages() []channel.Outgoing {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.shown), func(message channel.Outgoing) bool { return message.Kind == "" })
}

// Texts are the texts of Messages.
func (p *Platform) Texts() []string {
	var texts []string
	for _, message := range p.Messages() {
		texts = append(texts, message.Piece.Plain)
	}
	return texts
}
