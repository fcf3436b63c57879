package deliver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/state/conversation"
)

const (
	typingEvery    = 4 * time.Second
	previewTimeout = 5 * time.Second
	shownTools     = 6
	// closeGrace bounds the wait for an edit under way, so that /stop stays quick.
	closeGrace = 700 * time.Millisecond
	// previewBytes bounds the work of converting a long answer again at every edit.
	previewBytes = 64_000
)

// preview keeps one message up to date with a running turn. The turn's reply then takes its place.
type preview struct {
	*Outbox
	conversation string
	input        conversation.Input
	sender       channel.Sender
	stop         chan struct{}
	abort        context.CancelFunc
	done         sync.WaitGroup

	mu      sync.Mutex
	text    string
	tools   []string
	message string
	shown   time.Time
}

// Show starts typing and previews for the conversation's running turn, where its platform has them.
func (o *Outbox) Show(ctx context.Context, c *conversation.Conversation) channel.Progress {
	input := c.Turn.Input
	ctx, abort := context.WithCancel(ctx)
	p := &preview{Outbox: o, conversation: c.ID, input: input, stop: make(chan struct{}), abort: abort}
	if c.Preview.Turn == input.ID {
		p.message, p.shown = c.Preview.Message, c.Turn.Started
	}
	sender, err := o.Senders(input.From.Platform)
	waiting := slices.ContainsFunc(c.Outbox, func(r conversation.Reply) bool { return r.To.SameChat(input.From) })
	// An API client may watch a turn although it cannot be asked anything.
	unwatched := input.Profile.Unattended && input.Profile.Kind != conversation.API
	if err != nil || waiting || unwatched || input.Profile.Parent != "" || sender.Traits().Quiet {
		return p
	}
	p.sender = sender
	if typist, ok := sender.(channel.Typist); ok {
		p.done.Go(func() { p.keepTyping(ctx, typist) })
	}
	if every := sender.Traits().EditEvery; every > 0 {
		p.done.Go(func() { p.keepEditing(ctx, every) })
	}
	return p
}

func (p *preview) Text(soFar string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Streaming {
		p.text = soFar
	}
}

func (p *preview) Tool(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tools = append(p.tools[max(0, len(p.tools)-shownTools+1):], line)
}

func (p *preview) Shown() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown
}

func (p *preview) Close() string {
	close(p.stop)
	impatient := time.AfterFunc(closeGrace, p.abort)
	p.done.Wait()
	impatient.Stop()
	p.abort()
	return p.message
}

func (p *preview) pause(wait time.Duration) (goOn bool) {
	select {
	case <-time.After(wait):
		return true
	case <-p.stop:
		return false
	}
}

func (p *preview) keepTyping(ctx context.Context, typist channel.Typist) {
	// Nothing waits for a typing signal, not even the end of the turn.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-p.stop
		cancel()
	}()
	for {
		wait := typingEvery
		if limit, ok := errors.AsType[*channel.RateLimitError](typist.Typing(ctx, p.input.From)); ok {
			wait = max(wait, limit.Wait)
		}
		if !p.pause(wait) {
			return
		}
	}
}

// keepEditing waits before its first message too, so that a quick answer needs no preview.
func (p *preview) keepEditing(ctx context.Context, every time.Duration) {
	if p.input.From.Group {
		every *= 3
	}
	shown, wait := "", every
	for p.pause(wait) {
		wait = every
		draft := p.draft()
		now := render(draft)
		if now == shown || now == "" {
			continue
		}
		err := p.send(ctx, now, draft)
		limit, limited := errors.AsType[*channel.RateLimitError](err)
		switch {
		case limited:
			wait = max(every, limit.Wait)
		case err != nil:
			p.Log.DebugContext(ctx, "previews stopped", "conversation", p.conversation, "error", err)
			return
		default:
			shown = now
		}
	}
}

func (p *preview) draft() channel.Draft {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := strings.TrimSpace(p.text)
	draft := channel.Draft{Text: p.Redact(strings.ToValidUTF8(text[:min(len(text), previewBytes)], ""))}
	for _, line := range p.tools {
		draft.Tools = append(draft.Tools, p.Redact(line))
	}
	return draft
}

func render(draft channel.Draft) string {
	var blocks []string
	if len(draft.Tools) > 0 {
		blocks = append(blocks, strings.Join(draft.Tools, "  \n"))
	}
	if draft.Text != "" {
		blocks = append(blocks, draft.Text+" …")
	}
	return strings.Join(blocks, "\n\n")
}

func (p *preview) send(ctx context.Context, text string, draft channel.Draft) error {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	pieces := p.sender.Split(text)
	if len(pieces) == 0 {
		return nil
	}
	id, err := p.sender.Send(ctx, channel.Outgoing{
		To: p.input.From, Kind: messaging.Preview, Piece: pieces[0], Input: p.input.ID, Replace: p.message, Draft: draft,
		Key: conversation.Digest(p.input.ID + time.Now().String()),
	})
	p.mu.Lock()
	if err == nil && p.shown.IsZero() {
		p.shown = time.Now()
	}
	p.mu.Unlock()
	if err != nil || p.message != "" || id == "" {
		return err
	}
	p.message = id
	return p.Conversations.SavePreview(ctx, p.conversation, conversation.Preview{Turn: p.input.ID, Message: id})
}
