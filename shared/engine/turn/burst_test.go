package turn_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
)

// words answers, after a while, with all the lines of the last message but the engine's.
func words(delay time.Duration) modeltest.Script {
	return func(r modeltest.Request) modeltest.Reply {
		lines := slices.DeleteFunc(strings.Split(r.Last().Text, "\n"), func(line string) bool { return strings.HasPrefix(line, "[") })
		return modeltest.Reply{Delay: delay, Text: strings.Join(lines, "+")}
	}
}

// burst sends inputs 0.3 s apart.
func burst(w *agenttest.World, inputs ...conversation.Input) {
	for i, input := range inputs[1:] {
		time.AfterFunc(time.Duration(i+1)*300*time.Millisecond, func() {
			input.Received = time.Now()
			w.Send(input)
		})
	}
	w.Send(inputs[0])
	w.Pass(time.Minute)
}

func TestABurstIsOneRequest(t *testing.T) {
	const table = "book a table"
	for name, tc := range map[string]struct {
		delay       time.Duration
		texts, want []string
	}{
		"a slow model":                 {5 * time.Second, []string{table, "for friday", "4 people"}, []string{table + "+for friday+4 people"}},
		"a model that beats the watch": {400 * time.Millisecond, []string{table, "for friday", "4 people"}, []string{table + "+for friday+4 people"}},
		"an answer that came first":    {100 * time.Millisecond, []string{table, "thanks"}, []string{table, "thanks"}},
		"queue keeps one apart":        {5 * time.Second, []string{table, "/queue tea", "for friday"}, []string{"Queued", table + "+for friday", "tea"}},
		"a new session parts them":     {5 * time.Second, []string{table, "/new", "tea"}, []string{"I will run", "Queued", table, "Started", "tea"}},
		"a path is a message":          {5 * time.Second, []string{"help", "/tmp is full"}, []string{"help+/tmp is full"}},
	} {
		t.Run(name, func(t *testing.T) {
			world(t, agenttest.Setup{Script: words(tc.delay)}, func(t *testing.T, w *agenttest.World) {
				var inputs []conversation.Input
				for _, text := range tc.texts {
					inputs = append(inputs, w.Input(owner, text))
				}
				burst(w, inputs...)
				if got := w.Chat.Texts(); !slices.EqualFunc(got, tc.want, strings.HasPrefix) || len(w.Overdue()) > 0 {
					t.Errorf("replies = %q, want %q; still due: %v", got, tc.want, w.Overdue())
				}
			})
		})
	}
}

func TestABurstIsUndoneAndRetriedWhole(t *testing.T) {
	world(t, agenttest.Setup{Script: words(5 * time.Second)}, func(t *testing.T, w *agenttest.World) {
		burst(w, w.Input(owner, "a"), w.Input(owner, "b"))
		if got := w.Ask("/retry"); got != "a+b" || len(lastRequest(w).Messages) != 1 {
			t.Errorf("/retry gave %q from %+v", got, lastRequest(w).Messages)
		}
		contains(t, "/undo", w.Ask("/undo"), "a b")
	})
}

func TestALoneMessageWaitsForNothing(t *testing.T) {
	world(t, agenttest.Setup{Script: words(0)}, func(t *testing.T, w *agenttest.World) {
		if start, got := time.Now(), w.Ask("hello"); got != "hello" || time.Since(start) > 0 {
			t.Errorf("%q after %s", got, time.Since(start))
		}
	})
}

func TestAMessageAfterSomethingWasShownWaitsItsTurn(t *testing.T) {
	script := modeltest.Sequence(modeltest.Reply{Text: "one two three four five six", Pace: time.Second}, modeltest.Reply{Text: "next"})
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		w.Chat.Can.EditEvery = 500 * time.Millisecond
		time.AfterFunc(3100*time.Millisecond, func() { w.Send(w.Input(owner, "more")) })
		w.Ask("go")
		if got, want := w.Chat.Texts(), []string{"Queued", "one two three four five six", "next"}; !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("replies = %q, want %q", got, want)
		}
	})
}

func TestAnotherPersonsWordsDoNotJoinATurn(t *testing.T) {
	world(t, agenttest.Setup{Script: words(5 * time.Second)}, func(t *testing.T, w *agenttest.World) {
		inGroup := func(person, text string) conversation.Input {
			input := w.Input(person, text)
			input.From = messaging.Address{Platform: agenttest.PlatformName, Chat: "family", Group: true}
			_, input.Profile = conversation.Place(input.Sender, input.From)
			return input
		}
		burst(w, inGroup("ann", "a"), inGroup("bob", "b"), inGroup("ann", "c"))
		if got, want := w.Chat.Texts(), []string{"Queued", "a+c", "b"}; !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("replies = %q, want %q", got, want)
		}
	})
}
