package toolscenarios

import (
	"slices"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
)

func TestMessageReachesAnotherChatOnce(t *testing.T) {
	telegram := &agenttest.Platform{}
	w := newWorld(t, allowLoopback, map[string]string{"TELEGRAM_HOME_CHANNEL": "-100"}, func(o *agent.Options) { o.Senders["telegram"] = telegram })
	send := through("send_message", `{"target":"telegram","message":"Dinner at 8"}`)
	contains(t, w.Ask(through("send_message", `{"action":"list"}`)), "telegram:-100")
	contains(t, w.Ask(through("send_message", `{"target":"pigeon","message":"x"}`)), "not a delivery target")
	contains(t, w.AskAs("guest", send), "a group that this person is in")
	contains(t, w.Ask(readPage(t)+send), asked, "telegram:-100", "Dinner at 8")
	w.Ask("no")
	contains(t, w.Ask(send), `"success":true`)
	if got := telegram.Texts(); !slices.Equal(got, []string{"Dinner at 8"}) || telegram.Messages()[0].To.Chat != "-100" {
		t.Errorf("the other chat got %q, want the one message that was allowed", got)
	}
}

func TestATerminalSendsItsMessageWithNoServerRunning(t *testing.T) {
	telegram := &agenttest.Platform{}
	w := newWorld(t, "", nil, func(o *agent.Options) { o.Senders["telegram"] = telegram })
	input := w.Input(conversation.OwnerPerson, through("send_message", `{"target":"telegram:-100","message":"Built"}`))
	input.Profile.Kind = conversation.Terminal
	w.Send(input)
	if err := w.Agent().Engine.Work(t.Context(), input.Profile.Scope); err != nil {
		t.Fatal(err)
	}
	before := telegram.Texts()
	w.Settle()
	if want := []string{"Built"}; !slices.Equal(before, want) || !slices.Equal(telegram.Texts(), want) {
		t.Errorf("the chat got %q, and %q once a server ran; want %q both times", before, telegram.Texts(), want)
	}
}
