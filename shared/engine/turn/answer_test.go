package turn_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/channel"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

// asking plays a story in which "wipe" needs approval, asked for by the turn itself and then by a subagent.
func asking(t *testing.T, story func(t *testing.T, w *agenttest.World, runs *atomic.Int32)) {
	for _, delegates := range []bool{false, true} {
		t.Run(fmt.Sprint("by a subagent: ", delegates), func(t *testing.T) {
			var runs atomic.Int32
			wipe := fake(tool.Tool{Name: "wipe", Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
				return new(approval.Gate).Ask(ctx, call.Scene, approval.Request{Text: "rm -rf"})
			}}, func(context.Context, path) (string, error) { return fmt.Sprint(runs.Add(1)), nil })
			script := func(r modeltest.Request) modeltest.Reply {
				switch text := said(r.Last()); {
				case text == "tidy" && delegates:
					return modeltest.Call("delegate_task", `{"goal":"wipe"}`)
				case text == "tidy", text == "wipe":
					return modeltest.Call("wipe", "{}")
				default:
					return echo(r)
				}
			}
			world(t, agenttest.Setup{Script: script, Tools: []tool.Tool{wipe}}, func(t *testing.T, w *agenttest.World) { story(t, w, &runs) })
		})
	}
}

func later(w *agenttest.World, text string) string {
	time.Sleep(time.Second)
	return w.Ask(text)
}

func TestARefusalWithMoreWordsDeniesAndTheModelGetsThem(t *testing.T) {
	for _, text := range []string{"no, keep it, just rename it instead", "/deny just rename it instead"} {
		asking(t, func(t *testing.T, w *agenttest.World, runs *atomic.Int32) {
			w.Ask("tidy")
			contains(t, "the reply", later(w, text), "just rename it instead")
			if later(w, "ok"); runs.Load() > 0 || len(w.Overdue()) > 0 {
				t.Errorf("after %q it ran %d times; still due: %v", text, runs.Load(), w.Overdue())
			}
		})
	}
}

func TestABareYesAfterAnyOtherMessageIsAskedAboutAgain(t *testing.T) {
	for name, between := range map[string]func(*agenttest.World){
		"chat":      func(w *agenttest.World) { later(w, "what is in it?") },
		"a command": func(w *agenttest.World) { later(w, "/status") },
		"a reminder": func(w *agenttest.World) {
			time.Sleep(time.Second)
			report := w.Input(owner, "Shall I order tea?")
			report.Kind = conversation.Report
			w.Send(report)
		},
	} {
		t.Run(name, func(t *testing.T) {
			asking(t, func(t *testing.T, w *agenttest.World, runs *atomic.Int32) {
				w.Ask("tidy")
				between(w)
				if got := later(w, "ok"); runs.Load() > 0 || !strings.Contains(got, "May I go ahead?") {
					t.Errorf("it ran %d times, and the reply is %q", runs.Load(), got)
				}
				if later(w, "ok"); runs.Load() != 1 {
					t.Errorf("after the second yes it ran %d times", runs.Load())
				}
			})
		})
	}
}

func TestAYesDoesNotAnswerAQuestionThatNeverArrived(t *testing.T) {
	for name, fault := range map[string]error{"rejected": channel.ErrRejected, "held back": &channel.RateLimitError{Wait: time.Hour}} {
		for _, yes := range []string{"yes", "/approve"} {
			t.Run(name+" "+yes, func(t *testing.T) {
				asking(t, func(t *testing.T, w *agenttest.World, runs *atomic.Int32) {
					w.Chat.Fault = func(channel.Outgoing) (bool, error) { return false, fault }
					w.Ask("tidy")
					w.Chat.Fault = nil
					later(w, yes)
					w.Pass(2 * time.Hour)
					if runs.Load() > 0 || !strings.Contains(strings.Join(w.Chat.Texts(), ""), "May I go ahead?") {
						t.Errorf("it ran %d times, and the chat shows %q", runs.Load(), w.Chat.Texts())
					}
				})
			})
		}
	}
}
