package agent

import (
	"context"

	"talaria/shared/engine/attachment"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/tool/message"
)

func (b *builder) messaging() {
	sender := message.Sender{
		Directory: b.Jobs, Approvals: b.Approvals, Platforms: b.Outbox.Senders, Redact: b.Redact, Post: b.postMessage, Attach: b.attach,
	}
	b.tools = append(b.tools, sender.Tool())
}

// postMessage sends a terminal's message itself if the other chat is at rest, since no server may be running.
func (b *builder) postMessage(ctx context.Context, scene conversation.Scene, letter conversation.Letter) error {
	if scene.Input.Profile.Kind != conversation.Terminal {
		return b.Conversations.Accept(ctx, letter.Conversation, letter.Input)
	}
	// Ringing comes last, or a server that is running would race for the same message.
	quiet := &conversation.Store{Agent: b.Config.Agent, Store: b.Store}
	quiet.Store.Queue = silentQueue{}
	if err := quiet.Accept(ctx, letter.Conversation, letter.Input); err != nil {
		return err
	}
	other, err := quiet.Load(ctx, letter.Conversation)
	if err == nil && other.Turn == nil && len(other.Inbox) == 1 && len(other.Outbox) == 0 {
		err = b.Engine.Work(ctx, letter.Conversation)
	}
	if err != nil {
		b.Log.WarnContext(ctx, "a message is stored, and left for `talaria serve` to send", "error", err)
	}
	return b.Conversations.Ring(ctx, letter.Conversation)
}

type silentQueue struct{}

func (silentQueue) Ring(context.Context, store.Doorbell) error { return nil }

// attach treats a text as it would a turn's reply.
func (a *Agent) attach(ctx context.Context, scene conversation.Scene, text string) (string, []conversation.File, error) {
	ending := turn.Ending{Scene: scene, Status: turn.Answered, Reply: conversation.Reply{Text: text}}
	err := attachment.Dispatcher{Conversations: a.Conversations, Open: a.Workspace}.Finish(ctx, &ending)
	if err == nil && len(ending.Writes) > 0 {
		err = a.Store.Table.Commit(ctx, ending.Writes...)
	}
	return ending.Reply.Text, ending.Reply.Files, err
}
