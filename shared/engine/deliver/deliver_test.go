package deliver_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

var errDropped = errors.New("connection reset")

func shown(w *agenttest.World) []string {
	var texts []string
	for _, message := range w.Chat.Messages() {
		texts = append(texts, map[bool]string{true: "again: "}[message.Repeat]+message.Piece.Plain)
	}
	return texts
}

func TestARateLimitSilencesTheChatWithoutAWorkerWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Text: "aabbcc"}, modeltest.Reply{Text: "dd", Delay: 5 * time.Second})})
		w.Chat.PieceBytes, w.Chat.Can.EditEvery = 2, time.Second
		start, tries := time.Now(), 0
		w.Chat.Fault = func(channel.Outgoing) (bool, error) {
			if tries++; tries == 2 {
				return false, &channel.RateLimitError{Wait: 900 * time.Second}
			}
			return true, nil
		}
		w.Ask("one")
		w.Ask("two")
		busy := time.Since(start)
		w.Pass(899*time.Second - busy)
		if busy > 10*time.Second || tries != 2 {
			t.Errorf("workers ran for %s and made %d sends before the limit ended", busy, tries)
		}
		w.Pass(2 * time.Second)
		if diff := cmp.Diff([]string{"aa", "bb", "cc", "dd"}, shown(w)); diff != "" || len(w.Model.Requests()) != 2 {
			t.Errorf("%d model calls, %s", len(w.Model.Requests()), diff)
		}
	})
}

func TestFailedSends(t *testing.T) {
	for _, tc := range []struct {
		name       string
		idempotent bool
		arrives    bool
		errors     []error
		want       []string
		problem    string
	}{
		{name: "a drop leads to one marked repeat", arrives: true, errors: []error{errDropped}, want: []string{"hi", "again: hi"}},
		{name: "and a second to another", arrives: true, errors: []error{errDropped, errDropped}, want: []string{"hi", "again: hi", "again: hi"}},
		{name: "a key makes the mark needless", idempotent: true, errors: []error{errDropped, errDropped}, want: []string{"hi"}},
		{name: "what never left is not marked", errors: []error{channel.ErrNotSent, channel.ErrNotSent, channel.ErrNotSent, channel.ErrNotSent}, want: []string{"hi"}},
		{name: "an outage is outlasted", errors: []error{channel.ErrUnavailable, channel.ErrUnavailable, channel.ErrUnavailable}, want: []string{"again: hi"}},
		{name: "a rejection is recorded", errors: []error{fmt.Errorf("%w: bot sk-very-secret-value-123 was blocked", channel.ErrRejected)}, problem: "bot [redacted] was blocked"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("hi"), Env: map[string]string{"OTHER_TOKEN": "sk-very-secret-value-123"}})
				w.Chat.Can.Idempotent = tc.idempotent
				left := tc.errors
				w.Chat.Fault = func(channel.Outgoing) (bool, error) {
					if len(left) == 0 {
						return true, nil
					}
					err := left[0]
					left = left[1:]
					return tc.arrives, err
				}
				w.Ask("go")
				w.Pass(time.Hour)
				if diff := cmp.Diff(tc.want, shown(w)); diff != "" || len(w.Model.Requests()) != 1 || len(w.Overdue()) > 0 {
					t.Errorf("%d model calls, due %v, %s", len(w.Model.Requests()), w.Overdue(), diff)
				}
				if status := w.Ask("/status"); strings.Contains(status, "Not delivered") != (tc.problem != "") || !strings.Contains(status, tc.problem) {
					t.Errorf("status = %q, want the problem %q", status, tc.problem)
				}
			})
		})
	}
}

func TestTheAnswerIsANewMessageAndItsPreviewThenGoes(t *testing.T) {
	const answer = "one two three four five six"
	for name, tc := range map[string]struct {
		fault error
		want  string
	}{
		"it arrives":                         {nil, answer},
		"it is dropped once":                 {errDropped, "again: " + answer},
		"it is rejected, so the draft stays": {channel.ErrRejected, "🔧 `todo`\n\n" + answer + " …"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				script := modeltest.Sequence(modeltest.Call("todo", "{}"), modeltest.Reply{Text: answer, Pace: 700 * time.Millisecond})
				w := agenttest.New(t, agenttest.Setup{Script: script})
				w.Chat.Can.EditEvery = time.Second
				var previews string
				w.Chat.Fault = func(message channel.Outgoing) (bool, error) {
					if message.Kind == messaging.Preview {
						previews += message.Piece.Plain
						return true, nil
					}
					if message.Replace != "" {
						t.Errorf("the answer was sent as an edit: %+v", message)
					}
					err := tc.fault
					tc.fault = nil
					return err == nil, err
				}
				w.Ask("go")
				if got := shown(w); !slices.Equal(got, []string{tc.want}) || !strings.Contains(previews, "`todo`") || !strings.Contains(previews, "one two …") {
					t.Errorf("shown %q after previews %q", got, previews)
				}
			})
		})
	}
}

func TestTheNextReplyThatArrivesTellsOfOneThatWasGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long := strings.Repeat("x", 120_000)
		w := agenttest.New(t, agenttest.Setup{YAML: "model: {context_length: 1000000}", Script: modeltest.Sequence(
			modeltest.Reply{Text: "first" + long}, modeltest.Reply{Text: "second"}, modeltest.Reply{Text: "fine"},
		)})
		w.Chat.Fault = func(channel.Outgoing) (bool, error) { return false, channel.ErrRejected }
		w.Ask("one")
		w.Ask("two")
		w.Chat.Fault = nil
		w.Restart()
		if got := w.AskAs("bo", "hello"); got != "fine" {
			t.Errorf("another chat got %q", got)
		}
		if got := w.Ask("three"); !strings.HasPrefix(got, "fine\n") || !strings.Contains(got, "/resend") {
			t.Errorf("the next reply = %q, want it to point to /resend", got)
		}
		if got := w.Ask("four"); got != "fine" {
			t.Errorf("the reply after it = %q, want no second warning", got)
		}
		if got := w.AskAs("bo", "/resend"); !strings.Contains(got, "No reply") {
			t.Errorf("another person's /resend gave %.100q", got)
		}
		got := strings.Replace(w.Ask("/resend"), long, " and the rest", 1)
		if !regexp.MustCompile(`(?s)^Sent again.*first and the rest.*Sent again.*second`).MatchString(got) || strings.Contains(got, "may not have reached") {
			t.Errorf("/resend gave %.300q, want both replies whole and in order", got)
		}
		if got := w.Ask("/resend"); !strings.Contains(got, "No reply") {
			t.Errorf("a second /resend gave %.100q", got)
		}
	})
}

func TestASubagentsLostQuestionIsSentAgainFromItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		risky := tool.New(tool.Tool{Name: "risky", Ask: func(context.Context, tool.Call) (*conversation.Question, error) {
			return &conversation.Question{Text: "May I?", Choices: []conversation.Choice{{ID: "yes", Label: "Yes"}}}, nil
		}}, func(context.Context, tool.Call, struct{}) (tool.Result, error) { return tool.Result{Text: "done"}, nil })
		w := agenttest.New(t, agenttest.Setup{Tools: []tool.Tool{risky}, Script: modeltest.Sequence(
			modeltest.Call("delegate_task", `{"goal":"go"}`), modeltest.Call("risky", "{}"), modeltest.Reply{Text: "finished"},
		)})
		w.Chat.Fault = func(channel.Outgoing) (bool, error) { return false, channel.ErrRejected }
		w.Ask("one")
		w.Chat.Fault = nil
		if got := w.Ask("anything yet?"); !strings.Contains(got, "/resend") {
			t.Fatalf("the next reply = %q, want it to point to /resend", got)
		}
		w.Ask("/resend")
		if got := w.Ask(w.Chat.Messages()[1].Buttons[0].Command); !strings.Contains(got, "finished") {
			t.Errorf("the button under the question led to %q", got)
		}
	})
}
