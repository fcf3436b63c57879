package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

// People holds the commands about accounts.
type People struct {
	people.Store
	Pairing Pairing
}

// Pairing lets accounts in and out, if the sender may.
type Pairing interface {
	ApprovePairing(ctx context.Context, by conversation.Sender, platform, code string, role conversation.Role) (people.Request, conversation.Role, error)
	DenyPairing(ctx context.Context, by conversation.Sender, platform, code string) (people.Request, error)
	RevokePairing(ctx context.Context, by conversation.Sender, platform, id string) (account string, err error)
}

// Commands returns /whoami, /link, /unlink and /pairing.
func (p People) Commands() []Command {
	return []Command{
		{Name: "whoami", Summary: "Show your role and accounts", Immediate: true, Run: p.whoami},
		{Name: "link", Usage: "[CODE]", Summary: "Join another account of yours to this one", Immediate: true, Run: p.link},
		{Name: "unlink", Usage: "[ACCOUNT]", Summary: "Separate a linked account", Immediate: true, Run: p.unlink},
		{Name: "pairing", Usage: "[approve|deny PLATFORM CODE | revoke PLATFORM ID]", Summary: "Let people in or out", OwnerOnly: true, Immediate: true, Run: p.pairing},
	}
}

func inGroup(c *turn.Control) bool { return c.Input.Profile.Kind == conversation.Group }

var errPrivate = errors.New("send that to me in a direct message, where nobody else reads it")

func (p People) whoami(ctx context.Context, c *turn.Control) (string, error) {
	sender := c.Input.Sender
	text := fmt.Sprintf("You are %s, with the role %s.", Code(cmp.Or(sender.Account, sender.Person)), sender.Role)
	if inGroup(c) {
		return text, nil
	}
	known, err := p.Directory(ctx)
	for _, account := range known.AccountsOf(sender.Person) {
		text += "\n- " + Code(account)
	}
	return text, err
}

func (p People) link(ctx context.Context, c *turn.Control) (string, error) {
	if inGroup(c) {
		if c.Arguments != "" { // Replacing the code makes it useless to those who saw it.
			_, _ = p.Offer(ctx, c.Input.Sender.Person, "")
		}
		return "", errPrivate
	}
	if c.Arguments != "" {
		return "", errors.New("send the code from the chat account that you want to link")
	}
	code, err := p.Offer(ctx, c.Input.Sender.Person, "")
	return fmt.Sprintf("Within ten minutes, send me `/link %s` in a direct message from your other account (in Slack, `/talaria link %[1]s`). "+
		"Whoever does becomes you, so show it to nobody.", code), err
}

func (p People) unlink(ctx context.Context, c *turn.Control) (string, error) {
	account := cmp.Or(c.Arguments, c.Input.Sender.Account)
	return Code(account) + " is no longer linked. The conversation and memory stay with your first account.", p.Unlink(ctx, c.Input.Sender.Person, account)
}

func (p People) pairing(ctx context.Context, c *turn.Control) (string, error) {
	action, rest := Word(c.Arguments)
	platform, subject := Word(rest)
	switch {
	case inGroup(c):
		return "", errPrivate
	case action == "approve" && subject != "":
		request, _, err := p.Pairing.ApprovePairing(ctx, c.Input.Sender, platform, subject, conversation.Member)
		return request.Who() + " is now a member.", err
	case action == "deny" && subject != "":
		request, err := p.Pairing.DenyPairing(ctx, c.Input.Sender, platform, subject)
		return request.Who() + " is turned down, and cannot ask again for a day.", err
	case action == "revoke" && subject != "":
		account, err := p.Pairing.RevokePairing(ctx, c.Input.Sender, platform, subject)
		return Code(account) + " is revoked.", err
	case action != "" && action != "list":
		return "", errors.New("use /pairing, /pairing approve PLATFORM CODE, /pairing deny PLATFORM CODE or /pairing revoke PLATFORM ID")
	}
	known, err := p.Directory(ctx)
	var lines []string
	for _, account := range slices.Sorted(maps.Keys(known.Requests)) {
		lines = append(lines, fmt.Sprintf("- %s waits with the code %s", known.Requests[account].Who(), known.Requests[account].Code))
	}
	for _, account := range slices.Sorted(maps.Keys(known.Paired)) {
		lines = append(lines, "- "+Code(account)+" is paired")
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nobody is paired or waiting."), err
}
