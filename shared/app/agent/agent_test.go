package agent_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/base/messaging"
	"talaria/shared/config"
	"talaria/shared/engine/admit"
	"talaria/shared/hook"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

const owner = conversation.OwnerPerson

// heard is a hook that notes the events' names.
type heard struct {
	mu     sync.Mutex
	events []hook.Name
}

func (h *heard) Handle(_ context.Context, event hook.Event) (hook.Verdict, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, event.Name)
	return hook.Verdict{}, nil
}

// countingChat counts the attachments that are fetched.
type countingChat struct {
	*agenttest.Platform
	fetches atomic.Int64
}

func (c *countingChat) Fetch(context.Context, messaging.Address, messaging.Attachment) ([]byte, error) {
	c.fetches.Add(1)
	return []byte("data"), nil
}

func watched(t *testing.T, setup agenttest.Setup) (*agenttest.World, *heard, *countingChat) {
	hooks, chat := &heard{}, &countingChat{}
	setup.Options = func(o *agent.Options) {
		chat.Platform = o.Senders[agenttest.PlatformName].(*agenttest.Platform)
		o.Hooks, o.Senders[agenttest.PlatformName] = []hook.Hook{hooks}, chat
	}
	if setup.Script == nil {
		setup.Script = func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "ok"} }
	}
	return agenttest.New(t, setup), hooks, chat
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair lets an account in, and returns a message of theirs that has a file.
func pair(t *testing.T, w *agenttest.World, id string) conversation.Input {
	roster := w.Agent().People()
	request, err := roster.Request(t.Context(), people.Request{Account: "test:" + id, Chat: id})
	must(t, err)
	_, _, err = roster.Approve(t.Context(), "test", request.Code, conversation.Member)
	must(t, err)
	input := w.Input("test:"+id, "keep this")
	input.Sender.Account, input.From.Chat = "test:"+id, id
	input.Attachments = []messaging.Attachment{{Ref: "1", Name: "a.txt"}}
	return input
}

func TestNothingRunsForAQueuedMessageWhoseSenderWasRevoked(t *testing.T) {
	for _, kind := range []conversation.InputKind{conversation.Chat, conversation.Command, conversation.Note} {
		t.Run(string(kind), func(t *testing.T) {
			w, hooks, chat := watched(t, agenttest.Setup{})
			input := pair(t, w, "7")
			input.Kind, input.Text = kind, "/title mine"
			w.Send(input)
			must(t, w.Agent().People().Revoke(t.Context(), "test", "7"))
			w.Settle()
			left, err := w.Agent().Conversations.Load(t.Context(), input.Profile.Scope)
			must(t, err)
			if len(hooks.events) > 0 || chat.fetches.Load() > 0 || len(w.Model.Requests()) > 0 || left.Session.ID != "" || len(left.Inbox) > 0 {
				t.Errorf("hooks %v, %d fetches, %d model calls, and left %+v", hooks.events, chat.fetches.Load(), len(w.Model.Requests()), left)
			}
			if told := slices.Equal(w.Chat.Texts(), []string{"This account's access has ended."}); told == (kind == conversation.Note) {
				t.Errorf("the chat shows %q", w.Chat.Texts())
			}
		})
	}
}

func TestAMessageThatWaitsBehindATurnIsAdmittedAfresh(t *testing.T) {
	var w *agenttest.World
	var chat *countingChat
	w, _, chat = watched(t, agenttest.Setup{Script: func(modeltest.Request) modeltest.Reply {
		if err := w.Agent().People().Revoke(t.Context(), "test", "7"); err != nil {
			t.Error(err)
		}
		return modeltest.Reply{Text: "ok"}
	}})
	second := pair(t, w, "7")
	first := second
	first.ID, first.Attachments, first.Received, first.From.Chat = "first", nil, second.Received.Add(-time.Second), "elsewhere"
	w.Send(first)
	w.Send(second)
	w.Settle()
	if got := w.Chat.Texts(); !slices.Equal(got, []string{"ok", "This account's access has ended."}) || chat.fetches.Load() > 0 {
		t.Errorf("the chat shows %q after %d fetches", got, chat.fetches.Load())
	}
}

func TestASuspendedAgentSaysSoAndRunsNothing(t *testing.T) {
	w, hooks, chat := watched(t, agenttest.Setup{Env: map[string]string{config.SuspendedVariable: "true"}})
	w.Send(pair(t, w, "7"))
	w.Settle()
	if got := w.Chat.Texts(); !slices.Equal(got, []string{admit.Suspended}) || len(hooks.events) > 0 || chat.fetches.Load() > 0 {
		t.Errorf("the chat shows %q after the hooks %v and %d fetches", got, hooks.events, chat.fetches.Load())
	}
}

func TestATurnsEventsComeInOrder(t *testing.T) {
	w, hooks, _ := watched(t, agenttest.Setup{Script: func(r modeltest.Request) modeltest.Reply {
		if r.Last().Role == model.User {
			return modeltest.Call("todo", `{"todos":[]}`)
		}
		return modeltest.Reply{Text: "ok"}
	}})
	w.Ask("hello")
	w.Ask("/new")
	want := []hook.Name{
		hook.SessionStart, hook.PreLLMCall, hook.PreAPIRequest, hook.PostAPIRequest, hook.PreToolCall, hook.PostToolCall,
		hook.PreAPIRequest, hook.PostAPIRequest, hook.PostLLMCall, hook.SessionEnd, hook.SessionReset,
	}
	if !slices.Equal(hooks.events, want) {
		t.Errorf("got %v, want %v", hooks.events, want)
	}
}

func TestASlipInAPlatformsToolsetsGivesNoToolAndIsNamed(t *testing.T) {
	for list, want := range map[string]struct{ terminal, slip bool }{
		"hermes-webhok": {false, true}, "hermes-": {false, true}, "termnal": {false, true}, "terminal, wbe": {true, true},
		"hermes-webhook": {false, false}, "Hermes-Slack": {true, false}, "hermes-api-server": {true, false}, "mcp": {false, false},
	} {
		t.Run(list, func(t *testing.T) {
			w, _, _ := watched(t, agenttest.Setup{YAML: "platform_toolsets: {test: [" + list + "]}"})
			reply := w.Ask("hello")
			offered := w.Agent().Engine.Tools.Specs(conversation.Scene{Input: w.Input(owner, "")})
			terminal := slices.ContainsFunc(offered, func(spec model.ToolSpec) bool { return spec.Name == "terminal" })
			named := strings.Contains(reply, `platform_toolsets.test names "`+list[strings.LastIndex(list, " ")+1:]+`"`)
			if terminal != want.terminal || named != want.slip {
				t.Errorf("terminal is offered: %t; the reply is %q", terminal, reply)
			}
		})
	}
}

func TestNoTwoToolsOrCommandsShareAName(t *testing.T) {
	w, _, _ := watched(t, agenttest.Setup{})
	var names []string
	for _, each := range w.Agent().Engine.Tools.All() {
		names = append(names, each.Name)
	}
	for _, each := range w.Agent().Commands.Listed() {
		for _, name := range append([]string{each.Name}, each.Aliases...) {
			names = append(names, "/"+name)
		}
	}
	slices.Sort(names)
	if unique := slices.Compact(slices.Clone(names)); len(unique) != len(names) {
		t.Errorf("a name comes twice in %q", names)
	}
}

func TestBuildingAnAgentTouchesNoStoreAndIsDoneAgainOnlyForNewSettings(t *testing.T) {
	w, _, _ := watched(t, agenttest.Setup{})
	host := agent.NewHost(agent.Options{Configs: w, Log: slog.New(slog.DiscardHandler)})
	first, err := host.Agent(t.Context(), config.MainAgent)
	must(t, err)
	same, _ := host.Agent(t.Context(), config.MainAgent)
	w.Config = new(*w.Config)
	if renewed, _ := host.Agent(t.Context(), config.MainAgent); same != first || renewed == first {
		t.Errorf("kept: %t, renewed: %t", same == first, renewed != first)
	}
}

func TestADoorbellOfAnUnknownKindIsLeftForANewerRelease(t *testing.T) {
	w, _, _ := watched(t, agenttest.Setup{})
	if err := w.Host.Work(t.Context(), store.Doorbell{Agent: config.MainAgent, Kind: "later", Subject: "x"}); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
