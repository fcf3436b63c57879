package turn_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/base/messaging"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

// slowTask takes a tool call at once, and then 30 s for each of another and the answer. It echoes anything but "task".
func slowTask(r modeltest.Request) modeltest.Reply {
	switch {
	case said(r.Last()) == "task":
		return modeltest.Call("todo", "{}")
	case r.Number == 2:
		return modeltest.Reply{Delay: 30 * time.Second, Calls: []model.Call{{Name: "todo", Arguments: "{}"}}}
	case r.Last().Role == model.Tool:
		return modeltest.Reply{Delay: 30 * time.Second, Text: "task done"}
	default:
		return echo(r)
	}
}

// during sends the owner's texts a few seconds apart while "task" runs, and returns how long after the last all was settled.
func during(w *agenttest.World, texts ...string) time.Duration {
	last := make(chan time.Time)
	go func() {
		for _, text := range texts {
			time.Sleep(2100 * time.Millisecond)
			w.Send(w.Input(owner, text))
		}
		last <- time.Now()
	}()
	w.Ask("task")
	return time.Since(<-last)
}

func TestMessagesBehindATurnAreAcknowledgedOnceAndStartTheNextTogether(t *testing.T) {
	world(t, agenttest.Setup{Script: slowTask}, func(t *testing.T, w *agenttest.World) {
		during(w, "add rice", "add limes", "/queue add tea")
		want := []string{"Queued", "Queued", "task done", "re: add limes", "re: add tea"}
		if got := w.Chat.Texts(); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("replies = %q, want %q", got, want)
		}
		contains(t, "the second turn's message", w.Model.Requests()[3].Last().Text, "add rice\nadd limes")
	})
}

func TestStopEndsAModelCallWithinTwoSeconds(t *testing.T) {
	world(t, agenttest.Setup{Script: slowTask}, func(t *testing.T, w *agenttest.World) {
		if took := during(w, "/stop"); took > 2*time.Second || !cmp.Equal(w.Chat.Texts(), []string{"Stopped."}) {
			t.Errorf("%q after %s", w.Chat.Texts(), took)
		}
		contains(t, "next reply", w.Ask("hello"), "re: hello")
		contains(t, "idle stop", w.Ask("/stop"), "Nothing is running")
	})
}

func TestStopStartsNoFurtherTool(t *testing.T) {
	var starts atomic.Int32
	stubborn := fake(tool.Tool{Name: "stubborn"}, func(context.Context, path) (string, error) {
		starts.Add(1)
		time.Sleep(30 * time.Second)
		return "", nil
	})
	call := model.Call{Name: "stubborn", Arguments: "{}"}
	script := modeltest.Sequence(modeltest.Reply{Calls: []model.Call{call, call}}, modeltest.Reply{Text: "ok"})
	world(t, agenttest.Setup{Script: script, Tools: []tool.Tool{stubborn}}, func(t *testing.T, w *agenttest.World) {
		took := during(w, "/stop")
		w.Pass(time.Minute)
		w.Ask("what happened?")
		messages := lastRequest(w).Messages
		contains(t, "first result", messages[2].Text, "outcome is unknown")
		contains(t, "second result", messages[3].Text, "Not run")
		if took > 2*time.Second || starts.Load() != 1 {
			t.Errorf("%d starts, stopped after %s", starts.Load(), took)
		}
	})
}

func TestBusyModes(t *testing.T) {
	for _, tc := range []struct {
		name, yaml, before, text string
		want                     []string
	}{
		{"steer by command", "", "", "/steer use litres", []string{"Noted", "re: use litres"}},
		{"steer by mode", "", "/busy steer", "use litres", []string{"Busy mode: steer", "Noted", "re: use litres"}},
		{"interrupt by command", "", "", "/interrupt this", []string{"Interrupted", "re: this"}},
		{"interrupt by setting", "display: {busy_input_mode: interrupt}", "", "this", []string{"Interrupted", "re: this"}},
		{"status does not wait", "", "", "/status", []string{"- State: running", "task done"}},
		{"new waits", "", "", "/new", []string{"I will run /new", "task done", "Started a new"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			world(t, agenttest.Setup{Script: slowTask, YAML: tc.yaml}, func(t *testing.T, w *agenttest.World) {
				if tc.before != "" {
					w.Ask(tc.before)
				}
				during(w, tc.text)
				if got := w.Chat.Texts(); !slices.EqualFunc(got, tc.want, strings.HasPrefix) || len(w.Overdue()) > 0 {
					t.Errorf("replies = %q, want %q; still due: %v", got, tc.want, w.Overdue())
				}
			})
		})
	}
}

func TestSteeringThatCameTooLateStaysOutOfAnotherPersonsTurn(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Delay: 30 * time.Second, Text: "re: " + said(r.Last())}
	}
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		inGroup := func(person, text string) {
			input := w.Input(person, text)
			input.From = messaging.Address{Platform: agenttest.PlatformName, Chat: "family", Group: true}
			_, input.Profile = conversation.Place(input.Sender, input.From)
			w.Send(input)
		}
		inGroup("bob", "first")
		go func() {
			time.Sleep(2100 * time.Millisecond)
			inGroup(owner, "second")
			inGroup("bob", "/steer third")
		}()
		w.Settle()
		if diff := cmp.Diff([]string{"re: first", "re: second", "re: third"}, w.Chat.Texts()[2:]); diff != "" {
			t.Error(diff)
		}
	})
}
