package compact_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"talaria/shared/app/agent"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

func summarising(r modeltest.Request) bool { return strings.Contains(r.System, "You keep the notes") }

func size(r modeltest.Request) int {
	return model.EstimatePrefix(r.System, r.Tools) + model.EstimateMessages(r.Messages...)
}

func words(tokens int) string { return strings.Repeat("word", tokens) }

type fixture struct {
	*agenttest.World
	summary          modeltest.Reply
	refusals, passes int
	last             modeltest.Request
	reads            atomic.Int64
}

type countingTable struct {
	store.Table
	reads *atomic.Int64
}

func (c countingTable) Query(ctx context.Context, query store.Query) ([]store.Item, error) {
	items, err := c.Table.Query(ctx, query)
	c.reads.Add(int64(1 + len(items)))
	return items, err
}

// story runs an agent with few tools, whose model refuses more than limit tokens although it is said to take window.
func story(t *testing.T, window, limit int, script modeltest.Script, tell func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{summary: modeltest.Reply{Text: "Resolved issues: the mail to the landlord was cancelled."}}
		read := tool.New(tool.Tool{Name: "read", Toolset: "todo", Repeatable: true}, func(_ context.Context, _ tool.Call, in struct{ Tokens int }) (tool.Result, error) {
			return tool.Result{Text: words(in.Tokens)}, nil
		})
		f.World = agenttest.New(t, agenttest.Setup{
			YAML:  fmt.Sprintf("model: {context_length: %d}\nmemory: {nudge_interval: 0}\nskills: {creation_nudge_interval: 0}\nmodel_prices: {custom:test: {input: 0}}", window),
			Tools: []tool.Tool{read}, Options: func(o *agent.Options) { o.Store.Table = countingTable{o.Store.Table, &f.reads} },
			Script: func(r modeltest.Request) modeltest.Reply {
				switch {
				case size(r) > limit:
					f.refusals++
					return modeltest.Reply{Status: 400, Error: fmt.Sprintf("prompt has %d tokens, limit %d", size(r), limit)}
				case summarising(r):
					f.passes++
					return f.summary
				}
				f.last = r
				return script(r)
			},
		})
		tell(t, f)
	})
}

func (f *fixture) say(text string) string {
	input := f.Input("owner", text)
	input.Profile.Toolsets = []string{"todo"}
	f.Send(input)
	f.Settle()
	return f.Chat.Texts()[len(f.Chat.Texts())-1]
}

func (f *fixture) shown(text string) int {
	count := 0
	for _, message := range f.last.Messages {
		count += strings.Count(message.Text, text)
	}
	return count
}

func TestTheSummaryIsThePastAndTheNewQuestionComesLast(t *testing.T) {
	story(t, 8000, 8000, modeltest.Say("ok"), func(t *testing.T, f *fixture) {
		f.say("hello")
		f.say("email the landlord")
		for f.passes == 0 {
			f.say(words(300) + " how long do I boil an egg?")
		}
		if last := f.last.Last(); last.Role != model.User || !strings.HasSuffix(last.Text, "boil an egg?") || strings.Contains(last.Text, "landlord") {
			t.Errorf("the last message is %v", last)
		}
		if f.shown("hello") != 1 || f.shown("was cancelled") != 1 || f.shown("record the past") != 1 || f.shown("email the landlord") != 0 {
			t.Errorf("context = %.600v", f.last.Messages)
		}
		f.say(words(900))
		f.say("short")
		asked := f.last.Number
		if got := f.say("/compress"); !strings.Contains(got, "Compressed from") || f.last.Number != asked {
			t.Errorf("/compress gave %q, and started %d turns", got, f.last.Number-asked)
		}
		if got := f.Model.Requests(); !strings.Contains(got[len(got)-1].Last().Text, "NOTES SO FAR\nResolved") {
			t.Error("the second pass did not build on the first summary")
		}
	})
}

func TestCompressReportsASavingWhateverTheProviderCounts(t *testing.T) {
	sparing := func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "ok", Usage: model.Usage{Input: 10, Output: 1}}
	}
	story(t, 32_000, 32_000, sparing, func(t *testing.T, f *fixture) {
		for range 6 {
			f.say(words(1000))
		}
		var before, after int
		got := f.say("/compress")
		if _, err := fmt.Sscanf(got, "Compressed from about %d to %d", &before, &after); err != nil || after >= before {
			t.Errorf("/compress gave %q", got)
		}
	})
}

func TestALongTurnKeepsItsRequestThroughManyPasses(t *testing.T) {
	const request = "compare five kettles, buy nothing"
	steps := 0
	script := func(modeltest.Request) modeltest.Reply {
		switch steps++; {
		case steps == 1:
			return modeltest.Call("todo", `{"todos":[{"content":"Check the fifth kettle"}]}`)
		case steps < 60:
			return modeltest.Reply{Text: words(150), Calls: modeltest.Call("read", `{"Tokens":300}`).Calls}
		}
		return modeltest.Reply{Text: "The second is best."}
	}
	story(t, 8000, 8000, script, func(t *testing.T, f *fixture) {
		if got := f.say(request); got != "The second is best." || f.passes < 5 || f.refusals > 0 {
			t.Errorf("%q after %d passes and %d refusals", got, f.passes, f.refusals)
		}
		if f.shown(request) != 1 || f.shown("record the past") != 1 || f.shown("Check the fifth kettle") != 1 || f.last.Last().Text != words(300) {
			t.Errorf("context = %.900v", f.last.Messages)
		}
	})
}

func TestAFailedSummaryLosesNothingAndIsNotTriedAtEveryMessage(t *testing.T) {
	for _, failure := range []modeltest.Reply{{}, {Status: 429, Error: "slow down", RetryAfter: "600"}, {KeepAlive: true}} {
		story(t, 8000, 8000, modeltest.Say("ok"), func(t *testing.T, f *fixture) {
			f.summary = failure
			for i := range 12 {
				f.say(fmt.Sprint("message ", i, words(350)))
			}
			passes := f.passes
			if got := f.say("and?") + f.say("well?"); got != "okok" || f.shown("message ") != 12 || passes == 0 || f.passes != passes {
				t.Errorf("%q with %d messages in view, after %d and then %d summary calls", got, f.shown("message "), passes, f.passes)
			}
		})
	}
}

func TestAnOverflowCompressesToTheLimitThatWasNamed(t *testing.T) {
	story(t, 200_000, 8192, modeltest.Say("ok"), func(t *testing.T, f *fixture) {
		for range 30 {
			if got := f.say(strings.Repeat("明", 800)); got != "ok" {
				t.Fatal(got)
			}
		}
		if f.refusals != 1 {
			t.Errorf("%d refusals, want only the first", f.refusals)
		}
	})
}

func TestOneHugeResultIsCutToAPreview(t *testing.T) {
	story(t, 8000, 8000, modeltest.Sequence(modeltest.Call("read", `{"Tokens":12000}`), modeltest.Reply{Text: "ok"}), func(t *testing.T, f *fixture) {
		if got := f.say("go"); got != "ok" || f.refusals+f.passes > 0 || !strings.Contains(f.last.Last().Text, "read_result") {
			t.Errorf("%q after %d refusals and %d passes", got, f.refusals, f.passes)
		}
	})
}

func TestAThousandTurnsNeverOverflowOrReadMore(t *testing.T) {
	story(t, 32_000, 32_000, modeltest.Say(words(400)), func(t *testing.T, f *fixture) {
		var early, late int64
		for turn := 1; turn <= 1000; turn++ {
			input := f.Input("owner", words(300))
			f.Send(input)
			measured := turn > 50 && turn <= 100 || turn > 950
			if measured {
				f.Restart()
			}
			f.reads.Store(0)
			if err := f.Host.Work(t.Context(), f.Store.TakeDoorbells()[0]); err != nil {
				t.Fatal(err)
			}
			if measured && turn <= 100 {
				early = max(early, f.reads.Load())
			} else if measured {
				late = max(late, f.reads.Load())
			}
		}
		if f.refusals > 0 || late > early || len(f.Model.Requests()) < 1000 {
			t.Errorf("%d refusals; a cold turn read at most %d items up to the 100th, and %d up to the 1,000th", f.refusals, early, late)
		}
	})
}
