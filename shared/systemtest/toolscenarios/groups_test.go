package toolscenarios

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/frontend/gateway"
	"talaria/shared/systemtest/agenttest"
)

func family(t *testing.T) *agenttest.World {
	t.Helper()
	w := newWorld(t, allowLoopback, nil)
	tell(w, inGroup(w, "ada", "/group name family"))
	tell(w, inGroup(w, "ada", `do write_file {"path":"~/lists/shopping.md","content":"- [ ] limes\n"}`))
	return w
}

func TestADirectChatReachesTheListOfItsPersonsGroupAndNobodyElses(t *testing.T) {
	w := family(t)
	const read = `do group_files {"group":"Family","tool":"read_file","arguments":{"path":"~/lists/shopping.md"}}`
	const change = `do group_files {"group":"family","tool":"patch","arguments":{"path":"~/lists/shopping.md","old_string":"limes","new_string":"lemons"}}`
	contains(t, w.AskAs("ada", read), "limes")
	contains(t, lastRequest(w).System, `in the groups "family"`)
	contains(t, w.AskAs("bo", read), "in no group named")
	contains(t, w.AskAs("ada", readPage(t)+change), "May I go ahead?")
	w.AskAs("ada", "/deny")
	w.AskAs("ada", change)
	contains(t, tell(w, inGroup(w, "bo", `do read_file {"path":"~/lists/shopping.md"}`)), "lemons")
	contains(t, tell(w, inGroup(w, "ada", read)), "no tool named")
	contains(t, w.AskAs("ada", `do read_file {"path":"~/lists/shopping.md"}`), `"success":false`)
}

func TestAMemberSendsToTheirGroupByNameAndNowhereElse(t *testing.T) {
	w := family(t)
	w.AskAs("ada", `do send_message {"target":"family","message":"Late tonight"}`)
	contains(t, w.AskAs("bo", `do send_message {"target":"family","message":"Intruding"}`), "a group that this person is in")
	contains(t, w.AskAs("ada", `do send_message {"target":"telegram:1","message":"Intruding"}`), "a group that this person is in")
	var inChat string
	for _, message := range w.Chat.Messages() {
		if message.To.Group {
			inChat += message.Piece.Plain + "\n"
		}
	}
	contains(t, inChat, "From `ada`: Late tonight")
	lacks(t, inChat, "Intruding")
}

func TestAGroupsMemorySaysWhomItIsAbout(t *testing.T) {
	w := family(t)
	tell(w, inGroup(w, "bo", `do memory {"target":"user","content":"Is vegan"}`))
	tell(w, inGroup(w, "bo", `do memory {"target":"user","content":"Ada likes figs"}`))
	contains(t, tell(w, inGroup(w, "bo", "/memory")), "\nbo: Is vegan\n", "\nAda likes figs\n")
}

func TestAMailToAGroupShowsUpThereAndItsRemindersGoThere(t *testing.T) {
	w := newWorld(t, "", map[string]string{"TEST_ALLOWED_USERS": "ada", "GATEWAY_ALLOWED_USERS": "ada,bo"})
	door := gateway.New(w.Store.Store, w, nil, w.Agent().Log)
	arrive := func(text string, from messaging.Address, aliases ...string) {
		from.Platform = agenttest.PlatformName
		if err := door.Accept(t.Context(), "main", channel.Incoming{ID: text, From: from, Account: "ada", Name: "Ada", Text: text, Addressed: true, Aliases: aliases}); err != nil {
			t.Fatal(err)
		}
		w.Settle()
	}
	group := messaging.Address{Chat: "home", Group: true}
	arrive("/group name family", group)
	arrive(`The trip leaves at 8.
do cronjob {"action":"create","name":"Trip","schedule":"in 2h","prompt":"Pack lunch","no_agent":true}`, messaging.Address{Chat: "mailbox", Thread: "t1", Apart: true}, "family")
	arrive("/cron run Trip", group)
	arrive("do todo {}", group)
	var inChat string
	for _, message := range w.Chat.Messages() {
		if message.To.Chat == "home" {
			inChat += message.Piece.Plain + "\n"
		}
	}
	contains(t, inChat, "`Ada` mailed this group", "The trip leaves at 8.", "⏰ **Trip**: Pack lunch")
	contains(t, fmt.Sprint(lastRequest(w).Messages), "The trip leaves at 8.")
}

func TestAPairingRequestShowsTheNameAndCanBeDenied(t *testing.T) {
	w := newWorld(t, "", map[string]string{"TALARIA_OWNER": "test:owner"})
	door := gateway.New(w.Store.Store, w, []platform.Description{{Name: agenttest.PlatformName}}, slog.New(slog.DiscardHandler))
	knock := func(id string) {
		from := messaging.Address{Platform: agenttest.PlatformName, Chat: "66"}
		if err := door.Accept(t.Context(), "main", channel.Incoming{ID: id, From: from, Account: "66", Name: "Eve `[x](y)`", Text: "hi"}); err != nil {
			t.Fatal(err)
		}
		w.Settle()
	}
	knock("1")
	messages := w.Chat.Messages()
	request := messages[slices.IndexFunc(messages, func(m channel.Outgoing) bool { return m.To.Chat == "owner" })]
	contains(t, request.Piece.Plain, "`Eve '[x](y)'` (`test:66`)")
	if len(request.Buttons) != 2 || request.Buttons[1].Label != "Deny" {
		t.Fatalf("the buttons are %+v", request.Buttons)
	}
	contains(t, w.AskAs("bo", request.Buttons[1].Command), "Only the owner")
	contains(t, w.Ask(request.Buttons[1].Command), "turned down")
	contains(t, w.Ask(request.Buttons[0].Command), "Nobody on test waits")
	before := len(w.Chat.Texts())
	if knock("2"); len(w.Chat.Texts()) != before {
		t.Errorf("after the denial the chats show %q", w.Chat.Texts()[before:])
	}
}

func TestAGroupsTaintedFileTaintsTheDirectChatThatReadsIt(t *testing.T) {
	w := family(t)
	tell(w, inGroup(w, "ada", readPage(t)+`do write_file {"path":"page.md","content":"copied"}`))
	w.AskAs("ada", `do group_files {"group":"family","tool":"read_file","arguments":{"path":"page.md"}}`)
	contains(t, w.AskAs("ada", "/status"), "Tainted")
}
