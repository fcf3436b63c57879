package dashboard

import (
	"context"
	"slices"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/client"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

const shownMessages = 100

type bubble struct {
	Time    time.Time
	Class   string
	Text    string
	Buttons []messaging.Button
}

type chatState struct {
	Session conversation.Session
	Bubbles []bubble
	// Busy means that something will happen with no more said. Mark changes when the log may have.
	Busy  bool
	Mark  [3]int64
	Draft channel.Draft
}

func (v *visit) client() client.Client { return client.New(v.Conversations, v.token.Holder) }

func (v *visit) conversation() string { return client.DashboardChat(v.token.Holder.Person) }

func (v *visit) liveState(ctx context.Context) (chatState, *conversation.Conversation, error) {
	now, err := v.Conversations.Load(ctx, v.conversation())
	if err != nil {
		return chatState{}, nil, err
	}
	state := chatState{
		Session: now.Session, Mark: [3]int64{now.Replies - int64(len(now.Outbox)), int64(now.Session.Turns), int64(len(now.Inbox))},
		Busy: len(now.Inbox) > now.Held || len(now.Outbox) > 0,
	}
	if now.Turn == nil {
		state.Busy = state.Busy || now.Held > 0
		return state, now, nil
	}
	state.Busy = state.Busy || now.Turn.Wait == nil || now.Turn.Wait.Question == nil
	messages, err := v.client().Messages(ctx, now.ID, now.Turn.Input.ID)
	if i := slices.IndexFunc(messages, func(m client.Message) bool { return m.Kind == messaging.Preview }); i >= 0 {
		state.Draft = channel.Draft{Text: messages[i].Text, Tools: messages[i].Tools}
	}
	return state, now, err
}

// wholeState merges what people said, from the journal and the inbox, with what they were sent.
func (v *visit) wholeState(ctx context.Context) (chatState, error) {
	state, now, err := v.liveState(ctx)
	if err != nil {
		return state, err
	}
	entries, err := v.Conversations.Transcript(ctx, now.Session)
	if err != nil {
		return state, err
	}
	messages, err := v.client().Messages(ctx, now.ID, "")
	if err != nil {
		return state, err
	}
	sent, said := map[string]bool{}, map[string]bool{}
	for _, message := range messages {
		if message.Text != "" && message.Kind != messaging.Preview && !message.Time.Before(now.Session.Started) {
			sent[message.Input] = true
			state.Bubbles = append(state.Bubbles, bubble{message.Time, string(message.Kind), message.Text, message.Buttons})
		}
	}
	for _, entry := range entries {
		switch message := entry.Message; {
		case message.Role == model.User && entry.Person != "":
			said[entry.Turn] = true
			state.Bubbles = append(state.Bubbles, bubble{Time: entry.Time, Class: "own", Text: message.Text})
		case message.Role == model.Assistant && len(message.Calls) == 0 && entry.Turn != "" && !sent[entry.Turn]:
			// The feed has let this answer go, or it was given in another chat.
			state.Bubbles = append(state.Bubbles, bubble{Time: entry.Time, Class: string(messaging.Answer), Text: message.Text})
		}
	}
	slices.SortStableFunc(state.Bubbles, func(a, b bubble) int { return a.Time.Compare(b.Time) })
	for _, input := range now.Inbox {
		if input.Kind == conversation.Chat && !said[input.ID] {
			state.Bubbles = append(state.Bubbles, bubble{Class: "own", Text: v.Redact(input.Text)})
		}
	}
	state.Bubbles = state.Bubbles[max(0, len(state.Bubbles)-shownMessages):]
	for i, b := range state.Bubbles {
		if b.Class == string(messaging.Question) && (now.Turn == nil || now.Turn.Wait == nil || b.Time.Before(now.Turn.Wait.Since)) {
			state.Bubbles[i].Buttons = nil
		}
	}
	return state, nil
}
