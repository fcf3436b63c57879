package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

var schedules = flag.Int("schedules", 400, "how many seeded schedules of faults to run")

// TestMain silences the packages that warn of each fault through the default logger.
func TestMain(m *testing.M) {
	slog.SetDefault(quiet)
	m.Run()
}

func play(t *testing.T, seed uint64, prepare func(*world), messages ...string) (w *world) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed)
		prepare(w)
		w.run(messages...)
		time.Sleep(time.Hour) // Stalled calls that their worker gave up on end too.
	})
	return w
}

// at is a schedule of one fault, at the n-th call.
func at(call int, f fault) func(*world) {
	return func(w *world) {
		w.huge = strings.Repeat("x", 100_001)
		w.schedule = func(n int, _ string) fault {
			if n == call {
				return f
			}
			return none
		}
	}
}

// on is a schedule of one fault, at the n-th call of a kind.
func on(kind string, call int, f fault) func(*world) {
	return func(w *world) {
		seen := 0
		w.schedule = func(_ int, name string) fault {
			if name == kind {
				if seen++; seen == call {
					return f
				}
			}
			return none
		}
	}
}

// everywhere tries a fault at each call of a turn, one run for each.
func everywhere(t *testing.T, message string, f fault, sabotage func(*store.Write), each func(call int, w *world)) {
	t.Helper()
	for call := range play(t, 0, at(0, none), message).calls {
		each(call+1, play(t, 0, func(w *world) {
			at(call+1, f)(w)
			w.sabotage = sabotage
		}, message))
	}
}

func TestATurnSurvivesDeathBeforeAndAfterEveryCall(t *testing.T) {
	for _, message := range []string{"tools 1", "approval 1", "delegate 1", "busy 1"} {
		for _, f := range []fault{killBefore, killAfter} {
			everywhere(t, message, f, nil, func(call int, w *world) {
				if want := "This is the answer to " + message + ", in several pieces."; len(w.violations) > 0 || w.answer(message) != want {
					t.Errorf("%s, %s at call %d: answer %q, violations %q", message, f, call, w.answer(message), w.violations)
				}
			})
		}
	}
}

func chaos(t *testing.T, seed uint64, sabotage func(*store.Write)) *world {
	t.Helper()
	kinds := []string{"plain", "tools", "tools", "long", "approval", "delegate", "busy", "poison"}
	pick := newWorld(seed).random
	var messages []string
	for i := range 1 + pick.IntN(3) {
		messages = append(messages, fmt.Sprint(kinds[pick.IntN(len(kinds))], " ", i))
	}
	if pick.IntN(6) == 0 {
		messages = append(messages, "/stop")
	}
	return play(t, seed, func(w *world) {
		w.sabotage, w.unfenced, w.traits.Idempotent = sabotage, pick.IntN(3) == 0, pick.IntN(5) == 0
		w.traits.EditEvery = time.Duration(pick.IntN(2)) * time.Second
		w.scatter(1+pick.IntN(12), 3+pick.IntN(20))
	}, append(messages, "plain last")...)
}

// scatter is a schedule of so many faults of any kind, at one call in rarity.
func (w *world) scatter(left, rarity int) {
	w.crowded = w.random.IntN(3) == 0
	w.schedule = func(int, string) fault {
		if left == 0 || w.random.IntN(rarity) > 0 {
			return none
		}
		left--
		return 1 + fault(w.random.IntN(int(faultKinds)-1))
	}
}

func TestThePromisesHoldUnderSeededFaults(t *testing.T) {
	for seed := range uint64(*schedules) {
		if w := chaos(t, seed, nil); len(w.violations) > 0 {
			t.Errorf("seed %d: %q after %q", seed, w.violations, w.faults)
		}
	}
}

func TestWithoutTheVersionConditionAPromiseBreaks(t *testing.T) {
	unconditional := func(write *store.Write) {
		if write.Item.Sort == "head" {
			write.If = store.Always
		}
	}
	for seed := range uint64(400) {
		if len(chaos(t, seed, unconditional).violations) > 0 {
			return
		}
	}
	t.Error("no schedule noticed that the head is written unconditionally")
}

func TestWithoutTheIntentRecordASideEffectRepeats(t *testing.T) {
	forgetful := func(write *store.Write) {
		if head, err := store.Decode[conversation.Head](write.Item.Data); write.Item.Sort == "head" && err == nil && head.Turn != nil && head.Turn.Batch != nil {
			head.Turn.Batch.Intents = nil
			write.Item.Data = store.Encode(head)
		}
	}
	var violations string
	everywhere(t, "tools 1", killAfter, forgetful, func(_ int, w *world) { violations += fmt.Sprint(w.violations) })
	if !strings.Contains(violations, "started 2 times") {
		t.Error("no death led to a second start, although intents were not stored")
	}
}

func TestATornReadIsNeverActedOn(t *testing.T) {
	// Each read in turn comes short of a journal entry, or with an inbox item that was consumed.
	for read := 1; read < 60; read++ {
		w := play(t, 1, on("query", read, lose), "long 1", "plain 2", "plain 3")
		if len(w.violations) > 0 || w.modelCalls["long 1"] > 14 || !strings.Contains(w.answer("plain 3"), "the answer") {
			t.Errorf("read %d torn: model calls %v, violations %q", read, w.modelCalls, w.violations)
		}
	}
}

func TestACommitOfUnknownOutcomeCostsNoWork(t *testing.T) {
	for _, f := range []fault{failBefore, failAfter, landLate, double} {
		// The first commit is the webhook's, and the last clears the outbox.
		for commit := 2; commit <= 10; commit++ {
			w := play(t, 0, on("commit", commit, f), "tools 1")
			if len(w.violations) > 0 || w.modelCalls["tools 1"] != 4 || len(w.effects) != 2 {
				t.Errorf("%s at commit %d: model calls %v, effects %v, violations %q", f, commit, w.modelCalls, w.effects, w.violations)
			}
		}
	}
}

func TestOnlyTheWorkerThatStoredAnIntentStartsItsTool(t *testing.T) {
	// The third commit holds the first intent. Its worker dies knowing nothing of the outcome.
	w := play(t, 0, on("commit", 3, killAfter), "child 1")
	result := w.results(&conversation.Store{Agent: agentName, Store: w.store.Store})["child 1/0/0"]
	if len(w.effects) != 0 || !strings.Contains(result, "outcome is unknown") {
		t.Errorf("effects %v and result %q, want none and an unknown outcome", w.effects, result)
	}
}

func TestOnlyThePieceInDoubtIsMarked(t *testing.T) {
	w := play(t, 0, on("send", 1, killAfter), "plain 1")
	var marks []bool
	for _, message := range w.sent {
		marks = append(marks, message.Repeat)
	}
	if got := fmt.Sprint(marks); got != "[false true false]" {
		t.Errorf("marks = %s, want the first piece again, marked, then the second unmarked", got)
	}
}

func TestAMessageThatKillsEveryWorkerIsSetAside(t *testing.T) {
	w := play(t, 0, func(*world) {}, "poison 1", "plain 2")
	if !strings.Contains(w.answer("poison 1"), "broke off 3 times") || !strings.Contains(w.answer("plain 2"), "the answer") || len(w.violations) > 0 {
		t.Errorf("answers %q and %q, violations %q", w.answer("poison 1"), w.answer("plain 2"), w.violations)
	}
}

func TestWaitingRunsNoCompute(t *testing.T) {
	// These wait three hours for a person, ten minutes for the model and a quarter hour for the platform.
	for message, prepare := range map[string]func(*world){"approval 1": at(0, none), "busy 1": at(0, none), "plain 1": on("send", 1, lose)} {
		w := play(t, 0, prepare, message)
		if w.longest > 10*time.Second || w.calls > 60 || !strings.Contains(w.answer(message), "the answer") {
			t.Errorf("%s: longest invocation %s, %d calls, answer %q", message, w.longest, w.calls, w.answer(message))
		}
	}
}

func TestNoMessageOfABurstIsLostOrHeardTwice(t *testing.T) {
	for seed := range uint64(*schedules) {
		w := play(t, seed, func(w *world) {
			w.bursts, w.unfenced = true, seed%3 == 0
			w.scatter(1+int(seed%8), 6)
		}, "plain a", "plain b", "plain c", "plain d")
		if len(w.violations) > 0 {
			t.Errorf("seed %d: %q after %q", seed, w.violations, w.faults)
		}
	}
}
