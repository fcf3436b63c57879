// Package message is the tool that writes to another chat.
//
// A message goes into that chat's inbox under the call's key, so it is stored
// once however often the call runs, and is sent as any reply is.
package message

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"

	"talaria/shared/channel"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/schedule"
	"talaria/shared/tool"
)

const (
	name     = "send_message"
	maxRunes = 20_000
)

// Sender sends messages for the owner, and for anyone to their own groups.
type Sender struct {
	// Directory knows the home channels and how targets are written.
	Directory     *schedule.Store
	People        people.Store
	Approvals     *approval.Gate
	Platforms     channel.Senders
	Redact        func(string) string
	Conversations *conversation.Store
	Log           *slog.Logger
	// Work runs a slice of a conversation.
	Work func(ctx context.Context, conversation string) error
	// Attach takes the MEDIA: markers out of a text, and stores their files.
	Attach func(context.Context, conversation.Scene, string) (string, []conversation.File, error)
}

type arguments struct {
	Action  string `json:"action,omitempty" enum:"send,list"`
	Target  string `json:"target,omitempty" jsonschema:"a group's name, PLATFORM for its home channel, or PLATFORM:CHAT_ID[:THREAD]"`
	Message string `json:"message,omitempty" jsonschema:"Markdown; a MEDIA:path line attaches a file"`
}

func (in arguments) lists() bool { return strings.EqualFold(in.Action, "list") }

// Tool is send_message.
func (s Sender) Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: name, Toolset: "messaging", OnDemand: true, Repeatable: true, Ask: s.ask,
		Description: "Send a message to another chat or a group, or list the targets. A reply in this chat needs no tool.",
		Available: func(scene conversation.Scene) bool {
			return scene.Input.Sender.Role == conversation.Owner || scene.Input.Profile.Kind == conversation.Direct
		},
	}, s.run)
}

func (s Sender) chats(ctx context.Context, scene conversation.Scene, in arguments) ([]schedule.Target, error) {
	switch {
	case in.Action != "" && !strings.EqualFold(in.Action, "send"):
		return nil, errors.New("the action must be send or list")
	case strings.TrimSpace(in.Target) == "" || strings.TrimSpace(in.Message) == "" || utf8.RuneCountInString(in.Message) > maxRunes:
		return nil, fmt.Errorf("give a target, and a message of 1 to %d characters", maxRunes)
	}
	chats, err := s.Directory.Chats(ctx, scene, in.Target)
	if err == nil && len(chats) == 0 {
		err = errors.New("that target has no home channel; give PLATFORM:CHAT_ID, or have the user send /sethome there")
	}
	for _, chat := range chats {
		if _, unusable := s.Platforms(chat.To.Platform); unusable != nil {
			return nil, fmt.Errorf("cannot send to %s: %w", chat, unusable)
		}
	}
	return chats, err
}

func names(chats []schedule.Target) []string {
	list := []string{}
	for _, chat := range chats {
		list = append(list, chat.String())
	}
	return list
}

func (s Sender) ask(ctx context.Context, call tool.Call) (*conversation.Question, error) {
	in, err := tool.Arguments[arguments](call.Arguments)
	if err != nil || in.lists() {
		return nil, err
	}
	chats, err := s.chats(ctx, call.Scene, in)
	if err != nil || len(chats) == 1 && chats[0].To.SameChat(call.Input.From) {
		return nil, err
	}
	to := strings.Join(names(chats), ", ")
	return s.Approvals.Beyond(ctx, call.Scene, name+" "+to, "Send to "+to+":\n"+in.Message)
}

func (s Sender) run(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
	if in.lists() {
		return s.list(ctx, call.Scene)
	}
	chats, err := s.chats(ctx, call.Scene, in)
	if err != nil {
		return tool.Result{}, err
	}
	text, files, err := s.Attach(ctx, call.Scene, s.Redact(in.Message))
	if err != nil {
		return tool.Result{}, err
	}
	for _, chat := range chats {
		text := text
		if sender := call.Input.Sender; chat.To.Group && chat.Home == "" && !strings.Contains(in.Target, ":") && sender.Name != "" && call.Input.Profile.Kind == conversation.Direct {
			text = "From `" + strings.ReplaceAll(sender.Called(), "`", "'") + "`: " + text
		}
		letter := chat.Letter(conversation.Input{
			ID: name + ":" + call.Key + ":" + chat.String(), Kind: conversation.Report, Text: text, Files: files,
			Sender: call.Input.Sender, Taint: cmp.Or(call.Taint, call.Session.Taint),
		})
		if err := s.post(ctx, call.Scene, letter); err != nil {
			return tool.Result{}, fmt.Errorf("send to %s: %w", chat, err)
		}
	}
	return tool.JSON(struct {
		Success   bool     `json:"success"`
		QueuedFor []string `json:"queued_for"`
	}{true, names(chats)})
}

func (s Sender) list(ctx context.Context, scene conversation.Scene) (_ tool.Result, err error) {
	var homes []schedule.Target
	if scene.Input.Sender.Role == conversation.Owner {
		if homes, err = s.Directory.Chats(ctx, scene, "all"); err != nil {
			return tool.Result{}, err
		}
	}
	groups, err := s.People.GroupsOf(ctx, scene.Input.Sender.Person)
	if err != nil {
		return tool.Result{}, err
	}
	return tool.JSON(map[string][]string{"targets": append(names(homes), groups...)})
}
