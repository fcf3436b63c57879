package message

import (
	"context"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// post sends a terminal's message itself if the other chat is at rest, since no server may be running.
func (s Sender) post(ctx context.Context, scene conversation.Scene, letter conversation.Letter) error {
	if scene.Input.Profile.Kind != conversation.Terminal {
		return s.Conversations.Accept(ctx, letter.Conversation, letter.Input)
	}
	// Ringing comes last, or a server that is running would race for the same message.
	quiet := *s.Conversations
	quiet.Store.Queue = silentQueue{}
	if err := quiet.Accept(ctx, letter.Conversation, letter.Input); err != nil {
		return err
	}
	other, err := quiet.Load(ctx, letter.Conversation)
	if err == nil && other.Turn == nil && len(other.Inbox) == 1 && len(other.Outbox) == 0 {
		err = s.Work(ctx, letter.Conversation)
	}
	if err != nil {
		s.Log.WarnContext(ctx, "a message is stored, and left for `talaria serve` to send", "error", err)
	}
	return s.Conversations.Ring(ctx, letter.Conversation)
}

type silentQueue struct{}

func (silentQueue) Ring(context.Context, store.Doorbell) error { return nil }
