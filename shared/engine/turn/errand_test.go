package turn_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/channel"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

// attend runs the owner's errands, with no worker free, and returns what they sent.
func attend(t *testing.T, w *agenttest.World, texts ...string) string {
	t.Helper()
	before := len(w.Chat.Texts())
	for _, text := range texts {
		w.Send(w.Input(owner, text))
	}
	if err := w.Host.Attend(t.Context(), store.Doorbell{Agent: "main", Conversation: scope}); err != nil {
		t.Error(err)
	}
	return strings.Join(w.Chat.Texts()[before:], "\n")
}

func TestACommandIsAnsweredWhileTheChatBeforeItWaitsForAWorker(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		if got := attend(t, w, "hello"); got != "" {
			t.Errorf("chat alone led to %q", got)
		}
		for range 4 { // More often than a turn may be taken over.
			contains(t, "the errand's reply", attend(t, w, "/status"), "Model")
		}
		if calls := len(w.Model.Requests()); calls > 0 {
			t.Errorf("errands made %d model calls", calls)
		}
		if w.Settle(); !slices.Contains(w.Chat.Texts(), "re: hello") || len(w.Chat.Texts()) != 5 || len(w.Overdue()) > 0 {
			t.Errorf("once a worker came, the chat shows %q", w.Chat.Texts())
		}
	})
}

func TestStopEndsATurnThatHasYetToGetAWorker(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		contains(t, "the errand's reply", attend(t, w, "hello", "/stop"), "Stopped.")
		if w.Settle(); len(w.Model.Requests()) > 0 {
			t.Error("the model was called")
		}
	})
}

func TestAnErrandLeavesAnApprovedToolToAWorker(t *testing.T) {
	var runs atomic.Int64
	risky := fake(tool.Tool{Name: "risky", Ask: func(context.Context, tool.Call) (*conversation.Question, error) {
		return &conversation.Question{Text: "May I?", Choices: []conversation.Choice{{ID: "yes", Label: "Yes"}}}, nil
	}}, func(context.Context, path) (string, error) { runs.Add(1); return "done", nil })
	script := modeltest.Sequence(modeltest.Call("risky", "{}"), modeltest.Reply{Text: "finished"})
	world(t, agenttest.Setup{Script: script, Tools: []tool.Tool{risky}}, func(t *testing.T, w *agenttest.World) {
		w.Ask("go")
		if got := attend(t, w, w.Chat.Messages()[0].Buttons[0].Command); got != "" || runs.Load() > 0 {
			t.Errorf("the errand sent %q and ran the tool %d times", got, runs.Load())
		}
		if w.Settle(); runs.Load() != 1 || !slices.Contains(w.Chat.Texts(), "finished") {
			t.Errorf("the tool ran %d times, and the chat shows %q", runs.Load(), w.Chat.Texts())
		}
	})
}

func TestAWorkerThatArrivesDuringAnErrandDoesNotRepeatItsReply(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		w.Chat.Fault = func(channel.Outgoing) (bool, error) { time.Sleep(2 * time.Second); return true, nil }
		var errand sync.WaitGroup
		errand.Go(func() { attend(t, w, "/status") })
		time.Sleep(time.Second)
		w.Ask("hello")
		errand.Wait()
		w.Settle()
		if got := w.Chat.Messages(); len(got) != 2 || got[0].Repeat || got[1].Repeat || got[1].Piece.Plain != "re: hello" {
			t.Errorf("the chat shows %+v", got)
		}
	})
}

func TestAnErrandLeavesARunningTurnToItsWorker(t *testing.T) {
	world(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Text: "slow", Delay: 5 * time.Second})}, func(t *testing.T, w *agenttest.World) {
		var worker sync.WaitGroup
		worker.Go(func() { w.Ask("go") })
		time.Sleep(1500 * time.Millisecond)
		got := attend(t, w, "/status")
		if worker.Wait(); got != "" || len(w.Model.Requests()) != 1 || len(w.Chat.Texts()) != 2 {
			t.Errorf("the errand sent %q; %d model calls; the chat shows %q", got, len(w.Model.Requests()), w.Chat.Texts())
		}
	})
}
