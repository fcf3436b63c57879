// Package group is what a turn does because it is in a group.
package group

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

const maxThreadBytes = 20_000

// Chats are an agent's groups.
type Chats struct {
	People  people.Store
	Senders channel.Senders
	Log     *slog.Logger
}

// Enrol notes who is in a group, which lets them mail it and share with it. The next message makes up for a failure.
func (g Chats) Enrol(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	if input := scene.Input; input.From.Group && input.Profile.Kind == conversation.Group && input.Sender.Account != "" {
		if err := g.People.Table.Commit(ctx, g.People.Enrol(input.Sender.Person, scene.Scope(), input.From)); err != nil {
			g.Log.WarnContext(ctx, "a group's member was not noted", "error", err)
		}
	}
	return turn.Addition{}, nil
}

// NoteMail lets a group's chat know what was done for a mail to the group.
func NoteMail(_ context.Context, ending *turn.Ending) error {
	if input := ending.Input; input.From.Apart && input.Profile.Kind == conversation.Group && ending.Status == turn.Answered {
		ending.Letters = append(ending.Letters, conversation.Letter{Conversation: input.Profile.Scope, Input: conversation.Input{
			ID: input.ID + ":noted", Kind: conversation.Note, Profile: input.Profile, Taint: cmp.Or(ending.Taint, ending.Session.Taint),
			Text: fmt.Sprintf("%.64q mailed this group, and you answered:\n%.2000s", input.Sender.Name, ending.Reply.Text),
		}})
	}
	return nil
}

// ThreadSoFar brings in what was said in a thread that the bot was called into.
func (g Chats) ThreadSoFar(ctx context.Context, scene conversation.Scene) (none turn.Addition, _ error) {
	from := scene.Input.From
	if scene.Input.Profile.Kind != conversation.Group || scene.Rejoined || from.Thread == "" || from.Message == "" || from.Thread == from.Message {
		return none, nil
	}
	sender, _ := g.Senders(from.Platform) // The reply reports a platform that is not set up.
	historian, ok := sender.(channel.Historian)
	if !ok {
		return none, nil
	}
	earlier, err := historian.Earlier(ctx, from)
	if err != nil {
		g.Log.WarnContext(ctx, "a thread could not be read", "error", err)
		return turn.Addition{Text: "[The earlier messages of this thread could not be read]"}, nil
	}
	return quoteThread(people.NewDirectory(g.People.Config), from, earlier), nil
}

// quoteThread keeps the first message and as many of the last as fit.
func quoteThread(known people.Directory, from messaging.Address, earlier []channel.Said) (addition turn.Addition) {
	if len(earlier) == 0 {
		return addition
	}
	lines, size := make([]string, len(earlier)), 0
	for i, said := range earlier {
		lines[i] = fmt.Sprintf("%s: %.4000q", said.Account, said.Text)
		size += len(lines[i])
		if _, allowed := known.Identify(people.At(from), said.Account); !allowed {
			addition.Taint = "a thread's earlier messages"
		}
	}
	for size > maxThreadBytes && len(lines) > 2 {
		size -= len(lines[1])
		lines[1] = lines[0]
		lines = lines[1:]
	}
	addition.Text = "[Earlier in this thread]\n" + strings.Join(lines, "\n")
	return addition
}
