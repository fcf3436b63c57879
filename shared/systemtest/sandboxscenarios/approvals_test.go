package sandboxscenarios

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
)

const risky = "$ rm -rf old; echo ran >>log"

func TestAnApprovalIsBoundToItsRequestPersonAndArguments(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	inGroup := func(person, text string) conversation.Input {
		input := w.Input(person, text)
		input.From.Chat, input.Profile = "family", conversation.Profile{Kind: conversation.Group, Scope: "group:family"}
		return input
	}
	w.want(w.deliver(inGroup("ada", "$ rm -rf a; echo first >>log\n$ rm -rf b; echo second >>log\n\n$ cat log")), "rm -rf a", "not rm -rf b")
	first := w.questions()[0].Buttons
	for _, attempt := range []string{first[0].Command, "/approve"} {
		w.want(w.deliver(inGroup("owner", attempt)), "Only the person who asked")
	}
	w.want(w.deliver(inGroup("ada", first[3].Command)), "rm -rf b")
	w.want(w.deliver(inGroup("ada", first[0].Command)), "not Done", "is not open")
	second := w.questions()[1].Buttons[0].Command
	w.want(w.deliver(inGroup("ada", second), inGroup("ada", second)), `"second\n"`, "is not open")
	if overdue := w.unfinished(); len(overdue) > 0 {
		t.Errorf("unmatched answers were left: %v", overdue)
	}
}

func TestAParkedTurnWaitsForHoursAndChatWaitsBehindIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, agenttest.Setup{})
		w.say(risky, asking, "recursive-delete")
		w.say("say:And the weather?", "Queued")
		w.Pass(3 * time.Hour)
		if due, err := w.Store.Table.Due(t.Context(), time.Now()); err != nil || len(due) > 0 || len(w.Model.Requests()) != 1 {
			t.Errorf("while parked, %v was overdue (%v) and the model had %d calls", due, err, len(w.Model.Requests()))
		}
		w.Restart()
		w.say("/approve", "exit_code", "And the weather?")
		w.wantFile("log", "ran\n")
	})
}

func TestSilenceNeverMeansYes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, agenttest.Setup{})
		w.say(risky, asking)
		w.Pass(25 * time.Hour)
		w.want(strings.Join(w.Chat.Texts(), "\n"), "was not run")
		w.say(w.questions()[0].Buttons[0].Command, "expired", "nothing was run")
		w.wantFile("log", "")
	})
}

func TestAnApprovalSentBeforeTheQuestionCountsForNothing(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	w.want(w.deliver(w.Input("owner", risky), w.Input("owner", "/approve"), w.Input("owner", "yes")), asking)
	w.wantFile("log", "")
}

func TestAnUnattendedTurnRunsOnlyWhatWasAllowedInAdvance(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	unattended := func() string {
		input := w.Input("owner", risky)
		input.Profile.Unattended = true
		return w.deliver(input)
	}
	w.want(unattended(), "⚠️ A call of `terminal` was not run")
	w.wantFile("log", "")
	w.say("$ rm -rf other", asking)
	w.say("/approve always", "Done")
	w.want(unattended(), "not ⚠️")
	w.wantFile("log", "ran\n")
}

func TestEachAnswerLastsAsLongAsItSays(t *testing.T) {
	w := newWorld(t, agenttest.Setup{YAML: "approvals: {deny: ['touch forbidden*']}"})
	for _, step := range [][]string{
		{risky, asking},
		{"no", "said no"},
		{risky, asking},
		{"/deny", "said no"},
		{risky, asking},
		{"Yes!", "exit_code"},
		{risky, asking},
		{"/approve session", "exit_code"},
		{risky, "not " + asking},
		{"$ chmod 777 log", asking},
		{"/new"},
		{risky, asking},
		{"/approve always"},
		{"/new"},
		{risky, "not " + asking},
		{"/approvals", "`recursive-delete`: always"},
		{"/approvals revoke recursive-delete", "revoked: 2"},
		{"/yolo"},
		{risky, "not " + asking},
		{"$ touch forbidden", "approvals.deny"},
		{"/new"},
		{risky, asking},
	} {
		w.say(step[0], step[1:]...)
	}
	w.wantFile("log", strings.Repeat("ran\n", 6))
	w.want(w.AskAs("ada", "/yolo"), "Only the owner")
}

func TestSmartModeClearsOnlyLowRisks(t *testing.T) {
	w := newWorld(t, agenttest.Setup{YAML: "approvals: {mode: smart}", Script: func(r modeltest.Request) modeltest.Reply {
		switch {
		case !strings.Contains(r.System, "You review"):
			return puppet(r)
		case strings.Contains(r.Last().Text, "photos"):
			return modeltest.Reply{Text: "Not SAFE"}
		default:
			return modeltest.Reply{Text: "SAFE"}
		}
	}})
	w.say(risky, "exit_code")
	for _, command := range []string{"$ rm -rf photos", "$ rm -rf old; cat .env"} {
		w.say(command, asking)
		w.say("/deny")
	}
}

func TestAnUnconfinedSandboxAsksEachTimeUntilTheHostWaivesThat(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	w.confined = false
	w.say("$ echo hi", asking, "are not confined")
	w.say("/approve always", "not exit_code")
	w.say("/approve", "exit_code")
	w.want(w.AskAs("ada", "$ echo hi"), "only the owner can run")

	w = newWorld(t, agenttest.Setup{YAML: "terminal: {allow_unconfined: true}"})
	w.confined = false
	w.say("$ echo hi", "exit_code")
}

func TestPassedSecretsAreTheOwnersAndAskAfterOutsideContent(t *testing.T) {
	w := newWorld(t, agenttest.Setup{Env: map[string]string{"TALARIA_SANDBOX_SECRET_PAT": "a-long-token"}})
	const outside = "$ curl --version\n\n"
	w.say(`$ echo "${#PAT} $PAT"`, "12 [redacted]")
	w.want(w.AskAs("ada", `$ echo "${#PAT}."`), `"0.`)
	w.say(outside+"$ env | grep -c long-token", `"0\n"`, "PAT")
	w.say(outside+`$ echo "${#PAT}"`, asking, "`PAT`", "outside content")
	w.say("yes", `"12\n"`)
}

func TestClarifyTakesAChoiceOrAnyWords(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	const question = `!clarify {"question":"Which day?","choices":["Monday","Friday"]}`
	w.say(question, "Which day?")
	w.say("/approve", "not Done")
	w.say(w.questions()[0].Buttons[1].Command, `{"user_response":"Friday"}`)
	w.say(question)
	w.say("Any day but those", `{"user_response":"Any day but those"}`)
}
