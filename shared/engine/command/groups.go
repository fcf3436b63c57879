package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/model"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

// Groups holds the commands about groups.
type Groups struct {
	people.Store
	Open func(conversation.Scene) sandbox.Workspace
}

// Commands returns /group and /share.
func (g Groups) Commands() []Command {
	return []Command{
		{Name: "group", Usage: "[name NAME | link [CODE] | unlink | remove ACCOUNT]", Summary: "Name this group, or join it to another", Immediate: true, Run: g.group},
		{Name: "share", Usage: "GROUP [TEXT | file PATH]", Summary: "Pass my last answer, a text or a file to a group", Run: g.share},
	}
}

func (g Groups) group(ctx context.Context, c *turn.Control) (string, error) {
	sender, from, scope := c.Input.Sender, c.Input.From, c.Input.Profile.Scope
	if !from.Group {
		return "", errors.New("send that in a group's chat")
	}
	action, rest := Word(c.Arguments)
	if action == "remove" {
		return g.remove(ctx, c, rest)
	}
	c.Write(g.Enrol(sender, scope, from)...)
	switch {
	case action == "":
		known, err := g.Directory(ctx)
		return g.describe(known.NameOf(scope)), err
	case action == "name":
		return g.describe(strings.ToLower(rest)), g.NameGroup(ctx, scope, strings.ToLower(rest))
	case action == "link" && rest == "":
		code, err := g.Offer(ctx, sender.Person, scope)
		return fmt.Sprintf("Within ten minutes, send `/group link %s` yourself in the other group. Everyone there will share this group's memory, files and jobs.", code), err
	case action == "link":
		return "This chat now shares the other group's conversation, memory, files and jobs.", g.JoinGroup(ctx, sender, from, rest)
	case action == "unlink":
		return "This chat is a group of its own again.", g.LeaveGroup(ctx, from)
	default:
		return "", errors.New("use /group, /group name NAME, /group link [CODE], /group unlink or /group remove ACCOUNT")
	}
}

func (g Groups) remove(ctx context.Context, c *turn.Control, account string) (string, error) {
	known, err := g.Directory(ctx)
	if err != nil {
		return "", err
	}
	platform, id, _ := strings.Cut(account, ":")
	member, ok := known.Identify(people.Place{Platform: platform}, id)
	if !ok {
		return "", errors.New("name an allowed account as PLATFORM:ID, such as telegram:12345")
	}
	c.Write(g.Expel(member.Person, c.Input.Profile.Scope))
	return Code(account) + " can no longer mail this group or share with it, unless they speak to me here again.", nil
}

func (g Groups) describe(name string) string {
	if name == "" {
		return "This group has no name. Give it one with `/group name NAME`, and those who talk to me here can reach its lists, /share with it and mail it."
	}
	text := fmt.Sprintf("This group is called %s. Those who talk to me here can reach its lists from their direct chat, pass things to it with `/share %[1]s`", name)
	if local, domain, ok := strings.Cut(g.Config.Env["EMAIL_ADDRESS"], "@"); ok {
		text += " and mail it at " + Code(local+"+"+name+"@"+domain)
	}
	return text + "."
}

func (g Groups) share(ctx context.Context, c *turn.Control) (string, error) {
	if inGroup(c) {
		return "", errPrivate
	}
	name, text := Word(c.Arguments)
	known, err := g.Directory(ctx)
	if err != nil {
		return "", err
	}
	sender := c.Input.Sender
	group, err := g.Membership(ctx, known, sender.Person, name)
	if err != nil {
		return "", err
	}
	if group.Scope == "" {
		return "", errors.New("use /share GROUP with the name of a group that you are in; /group, sent there, shows or sets its name")
	}
	id, profile := known.Place(sender, group.Chat)
	report := conversation.Input{ID: c.Input.ID + ":shared", Kind: conversation.Report, From: group.Chat, Profile: profile, Taint: c.Scene().Session.Taint}
	switch first, file := Word(text); {
	case text == "":
		text, err = lastAnswer(ctx, c)
	case first == "file" && file != "":
		text, err = g.copyFile(ctx, c.Scene(), conversation.Scene{Conversation: id, Input: report}, file)
	default:
		report.Taint = c.Input.Taint
	}
	if err != nil {
		return "", err
	}
	report.About = "something that " + strconv.Quote(sender.Called()) + " shared"
	report.Text = fmt.Sprintf("%s shared this:\n\n%s", Code(cmp.Or(sender.Name, sender.Person)), text)
	return "Shared with " + name + ".", c.Post(ctx, conversation.Letter{Conversation: id, Input: report})
}

func lastAnswer(ctx context.Context, c *turn.Control) (string, error) {
	history, err := c.Context(ctx)
	if err != nil {
		return "", err
	}
	for _, entry := range slices.Backward(history.Entries) {
		if entry.Message.Role == model.Assistant && entry.Message.Text != "" {
			return entry.Message.Text, nil
		}
	}
	return "", errors.New("there is no answer to share yet; give a text after the group's name")
}

func (g Groups) copyFile(ctx context.Context, from, to conversation.Scene, name string) (string, error) {
	files, err := g.Open(from).Read(ctx, name)
	if err != nil {
		return "", err
	}
	if len(files) == 0 {
		return "", fmt.Errorf("you have no file %s", Code(name))
	}
	target := path.Join("shared", conversation.Digest(from.Input.ID)[:8], path.Base(name))
	return "the file " + Code(target), g.Open(to).Write(ctx, sandbox.File{Path: target, Data: files[0].Data})
}
