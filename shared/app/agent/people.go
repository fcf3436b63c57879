package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/admin"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

const maxThreadBytes = 20_000

func (b *builder) people() {
	roster := b.People()
	b.commands = append(b.commands, command.People{Store: roster, Pairing: &admin.Agent{Config: b.Config, Store: b.Store, Conversations: b.Conversations, Log: b.Log}}.Commands()...)
	b.commands = append(b.commands, command.Groups{Store: roster, Open: b.Workspace}.Commands()...)
	b.Engine.Prefaces = append(b.Engine.Prefaces, b.confirmSender, b.enrol, b.threadSoFar)
	b.Engine.Finishers = append(b.Engine.Finishers, noteGroupMail)
	b.lastly = append(b.lastly, func() {
		b.Commands.Reserve(b.Config.OwnerCommands)
		b.Commands.Guard = b.guardCommand
	})
}

// People keeps the agent's paired and linked accounts, and its groups.
func (a *Agent) People() people.Store { return people.Store{Config: a.Config, Table: a.Store.Table} }

const accessEnded = "This account's access has ended."

// rehome catches an input that a webhook placed by a roster that has changed since. It reports whether that
// is so, and offers the input to the conversation where it belongs now, unless its sender was revoked.
func (a *Agent) rehome(ctx context.Context, input conversation.Input) (moved, revoked bool, err error) {
	kind := input.Profile.Kind
	if input.Sender.Account == "" || kind != conversation.Direct && kind != conversation.Group {
		return false, false, nil
	}
	known, err := a.People().Directory(ctx)
	if err != nil || !known.ChangedSince(input) {
		return false, false, err
	}
	_, account, _ := strings.Cut(input.Sender.Account, ":")
	sender, allowed := known.Identify(people.At(input.From), account)
	if !allowed {
		return false, true, nil
	}
	id, profile := known.Place(sender, input.From)
	if sender.Person == input.Sender.Person && (!input.From.Group || profile.Scope == input.Profile.Scope) {
		return false, false, nil
	}
	sender.Name = input.Sender.Name
	input.ID, input.Sender, input.Profile, input.Held, input.Steers = input.ID+":moved", sender, profile, false, false
	return true, false, a.Conversations.Accept(ctx, id, input)
}

func (a *Agent) confirmSender(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	moved, revoked, err := a.rehome(ctx, scene.Input)
	if revoked {
		return turn.Addition{Refusal: accessEnded}, nil
	}
	return turn.Addition{Silent: moved}, err
}

func (a *Agent) guardCommand(ctx context.Context, c *turn.Control) (bool, error) {
	moved, revoked, err := a.rehome(ctx, c.Input)
	if revoked {
		err = errors.New(accessEnded) //nolint:staticcheck // It is shown as it is.
	}
	return !moved, err
}

// enrol notes who is in a group, which lets them mail it and share with it. The next message makes up for a failure.
func (a *Agent) enrol(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	if input := scene.Input; input.From.Group && input.Profile.Kind == conversation.Group && input.Sender.Account != "" {
		if err := a.Store.Table.Commit(ctx, a.People().Enrol(input.Sender.Person, scene.Scope(), input.From)); err != nil {
			a.Log.WarnContext(ctx, "a group's member was not noted", "error", err)
		}
	}
	return turn.Addition{}, nil
}

// noteGroupMail lets a group's chat know what was done for a mail to the group.
func noteGroupMail(_ context.Context, ending *turn.Ending) error {
	if input := ending.Input; input.From.Apart && input.Profile.Kind == conversation.Group && ending.Status == turn.Answered {
		ending.Letters = append(ending.Letters, conversation.Letter{Conversation: input.Profile.Scope, Input: conversation.Input{
			ID: input.ID + ":noted", Kind: conversation.Note, Profile: input.Profile, Taint: cmp.Or(ending.Taint, ending.Session.Taint),
			Text: fmt.Sprintf("%.64q mailed this group, and you answered:\n%.2000s", input.Sender.Name, ending.Reply.Text),
		}})
	}
	return nil
}

// threadSoFar brings in what was said in a thread that the bot was called into.
func (a *Agent) threadSoFar(ctx context.Context, scene conversation.Scene) (none turn.Addition, _ error) {
	from := scene.Input.From
	if scene.Input.Profile.Kind != conversation.Group || from.Thread == "" || from.Message == "" || from.Thread == from.Message {
		return none, nil
	}
	sender, _ := a.Outbox.Senders(from.Platform) // The reply reports a platform that is not set up.
	historian, ok := sender.(channel.Historian)
	if !ok {
		return none, nil
	}
	earlier, err := historian.Earlier(ctx, from)
	if err != nil {
		a.Log.WarnContext(ctx, "a thread could not be read", "error", err)
		return turn.Addition{Text: "[The earlier messages of this thread could not be read]"}, nil
	}
	return quoteThread(people.NewDirectory(a.Config.Env), from, earlier), nil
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
