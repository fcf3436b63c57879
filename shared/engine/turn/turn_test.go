package turn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

const (
	owner = conversation.OwnerPerson
	scope = "person:owner"
)

func world(t *testing.T, setup agenttest.Setup, story func(*testing.T, *agenttest.World)) {
	t.Helper()
	setup.YAML += "\nskills: {creation_nudge_interval: 0}" // Reviews have tests of their own.
	synctest.Test(t, func(t *testing.T) { story(t, agenttest.New(t, setup)) })
}

// said is a user message without the lines that the engine puts ahead of it.
func said(message model.Message) string {
	return message.Text[strings.LastIndex(message.Text, "\n")+1:]
}

func echo(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "re: " + said(r.Last())} }

func contains(t *testing.T, what, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s = %.300q, want it to hold %q", what, got, want)
		}
	}
}

func lastRequest(w *agenttest.World) modeltest.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

type path struct {
	Path string `json:"path,omitempty"`
}

func fake(t tool.Tool, run func(context.Context, path) (string, error)) tool.Tool {
	return tool.New(t, func(ctx context.Context, _ tool.Call, in path) (tool.Result, error) {
		text, err := run(ctx, in)
		return tool.Result{Text: text}, err
	})
}

func TestALongTurnYieldsAndEndsWithAWordOnWhereThingsStand(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if r.ForbidTools {
			return modeltest.Reply{Text: "Half done."}
		}
		return modeltest.Call("todo", "{}")
	}
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		w.Send(w.Input(owner, "go"))
		slices := 0
		for bells := w.Store.TakeDoorbells(); len(bells) > 0; bells = w.Store.TakeDoorbells() {
			slices++
			w.Restart()
			if err := w.Host.Work(t.Context(), bells[0]); err != nil {
				t.Fatal(err)
			}
		}
		if got := w.Chat.Texts(); len(w.Model.Requests()) != 90 || slices != 9 || !cmp.Equal(got, []string{"Half done."}) {
			t.Errorf("%d model calls in %d slices gave %q, want 90 in 9 and one reply", len(w.Model.Requests()), slices, got)
		}
		if overdue := w.Overdue(); len(overdue) > 0 {
			t.Errorf("still due: %v", overdue)
		}
	})
}

func TestFiveIdenticalFailuresEndTheTurnAcrossWorkers(t *testing.T) {
	var runs atomic.Int32
	broken := fake(tool.Tool{Name: "broken"}, func(context.Context, path) (string, error) {
		runs.Add(1)
		time.Sleep(50 * time.Second) // So that the turn spans slices.
		return "", errors.New("no such host")
	})
	script := func(r modeltest.Request) modeltest.Reply {
		return modeltest.Call("broken", []string{`{"path":"a","n":1}`, `{ "n":1, "path":"a" }`}[r.Number%2])
	}
	world(t, agenttest.Setup{Script: script, Tools: []tool.Tool{broken}}, func(t *testing.T, w *agenttest.World) {
		contains(t, "reply", w.Ask("go"), "failed 5 times", "no such host")
		if runs.Load() != 5 {
			t.Errorf("it ran %d times, want 5", runs.Load())
		}
	})
}

func TestCallsRunTogetherOnlyWhenThatIsSafe(t *testing.T) {
	slow := func(t tool.Tool) tool.Tool {
		t.Paths = func(arguments json.RawMessage) []string {
			in, _ := tool.Arguments[path](arguments)
			return []string{in.Path}
		}
		return fake(t, func(_ context.Context, in path) (string, error) {
			time.Sleep(10 * time.Second)
			return "did " + in.Path, nil
		})
	}
	tools := []tool.Tool{slow(tool.Tool{Name: "safe", Parallel: true}), slow(tool.Tool{Name: "lone"})}
	for _, tc := range []struct {
		name, tool, path string
		want             time.Duration
	}{
		{"apart", "safe", "b/x", 10 * time.Second},
		{"a name that only starts alike", "safe", "ab", 10 * time.Second},
		{"one path inside the other", "safe", "./a/x", 20 * time.Second},
		{"one tool is not parallel", "lone", "b", 20 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			// Both calls have one id, and each must still get its own result.
			script := modeltest.Sequence(modeltest.Reply{Calls: []model.Call{
				{ID: "fn:0", Name: "safe", Arguments: `{"path":"a"}`}, {ID: "fn:0", Name: tc.tool, Arguments: fmt.Sprintf(`{"path":%q}`, tc.path)},
			}}, modeltest.Reply{Text: "ok"})
			world(t, agenttest.Setup{Script: script, Tools: tools}, func(t *testing.T, w *agenttest.World) {
				start := time.Now()
				w.Ask("go")
				messages := lastRequest(w).Messages
				if took := time.Since(start); took != tc.want || messages[2].Text != "did a" || messages[3].Text != "did "+tc.path {
					t.Errorf("took %s and gave %v, want %s and both results in order", took, messages[2:], tc.want)
				}
			})
		})
	}
}

func TestBadCallsAndPanicsBecomeResults(t *testing.T) {
	var runs atomic.Int32
	tools := []tool.Tool{
		fake(tool.Tool{Name: "write"}, func(context.Context, path) (string, error) { runs.Add(1); return "", nil }),
		fake(tool.Tool{Name: "crash"}, func(context.Context, path) (string, error) { panic("oops") }),
		fake(tool.Tool{Name: "hang"}, func(ctx context.Context, _ path) (string, error) { <-ctx.Done(); return "", ctx.Err() }),
		fake(tool.Tool{Name: "binary"}, func(context.Context, path) (string, error) { return "a\xff\x00b sk-very-secret-value-123", nil }),
	}
	for want, reply := range map[string]modeltest.Reply{
		"smaller":                        {Calls: []model.Call{{Name: "write", Arguments: `{"path":"list.txt","content":"eggs, mi`}}, OutOfTokens: true},
		"JSON":                           modeltest.Call("write", `{"path": tide times}`),
		"cannot be a":                    modeltest.Call("write", `{"path":[1]}`),
		"no tool named":                  modeltest.Call("invented", "{}"),
		"internal error":                 modeltest.Call("crash", "{}"),
		"No result within":               modeltest.Call("hang", "{}"),
		"a\uFFFD\uFFFDb " + "[redacted]": modeltest.Call("binary", ""),
	} {
		setup := agenttest.Setup{Script: modeltest.Sequence(reply, modeltest.Reply{Text: "ok"}), Tools: tools, Env: map[string]string{"OTHER_API_KEY": "sk-very-secret-value-123"}}
		world(t, setup, func(t *testing.T, w *agenttest.World) {
			contains(t, "reply", w.Ask("go"), "ok")
			contains(t, "result", lastRequest(w).Last().Text, want)
		})
	}
	if runs.Load() != 0 {
		t.Errorf("a tool ran %d times on bad arguments", runs.Load())
	}
}

func TestALongResultIsStoredAndReadBackWhole(t *testing.T) {
	var whole strings.Builder
	for i := 0; whole.Len() < 500_000; i++ {
		fmt.Fprintf(&whole, "é%d ", i)
	}
	big := fake(tool.Tool{Name: "big"}, func(context.Context, path) (string, error) { return whole.String(), nil })
	var id, read string
	script := func(r modeltest.Request) modeltest.Reply {
		last := r.Last().Text
		cut := strings.LastIndex(last, "\n\n[")
		switch r.Number {
		case 1:
			return modeltest.Call("big", "{}")
		case 2:
			id, read = strings.Split(last, `"`)[3], strings.TrimSuffix(last[:cut], "…")
		default:
			read += last[:cut]
		}
		if strings.Contains(last[cut:], "The end") {
			return modeltest.Reply{Text: "done"}
		}
		return modeltest.Call("read_result", fmt.Sprintf(`{"id":%q,"offset":%d,"limit":90000}`, id, len([]rune(read))))
	}
	world(t, agenttest.Setup{Script: script, Tools: []tool.Tool{big}, YAML: "model: {context_length: 1000000}"}, func(t *testing.T, w *agenttest.World) {
		w.Ask("go")
		if preview := w.Model.Requests()[1].Last().Text; len([]rune(preview)) > 1700 || read != whole.String() {
			t.Errorf("a preview of %d characters, and %d of %d bytes read back", len([]rune(preview)), len(read), whole.Len())
		}
	})
}

func TestMegabytesOfMessagesAndRepliesComeBackInOrder(t *testing.T) {
	world(t, agenttest.Setup{Script: echo, YAML: "model: {context_length: 9000000}"}, func(t *testing.T, w *agenttest.World) {
		for i := range 4 {
			text := fmt.Sprint(i, strings.Repeat("x", 400_000))
			if got := w.Ask(text); got != "re: "+text {
				t.Fatalf("reply %d has %d bytes", i, len(got))
			}
			w.Restart()
		}
		for i, message := range lastRequest(w).Messages {
			if text := strings.TrimPrefix(said(message), "re: "); len(text) != 400_001 || text[:1] != fmt.Sprint(i/2) {
				t.Errorf("message %d starts %.10q and has %d bytes", i, text, len(text))
			}
		}
	})
}

func TestThePrefixIsByteIdenticalUntilAnIdleHour(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if r.Number == 1 {
			return modeltest.Call("memory", `{"target":"user","action":"add","content":"Likes figs"}`)
		}
		return modeltest.Reply{Text: "ok", Signature: "sigA=="}
	}
	world(t, agenttest.Setup{Script: script, Soul: "You are Ada.", YAML: "timezone: Asia/Tokyo"}, func(t *testing.T, w *agenttest.World) {
		w.Ask("I like figs")
		first := lastRequest(w)
		w.Pass(50 * time.Minute)
		w.Restart()
		w.Ask("and now?")
		second := lastRequest(w)
		if second.System != first.System || !cmp.Equal(second.Tools, first.Tools) || !cmp.Equal(second.Messages[:3], first.Messages) {
			t.Error("the prefix changed within an epoch")
		}
		if !strings.HasPrefix(second.System, "You are Ada.") || strings.Contains(second.System, "figs") || !cmp.Equal(second.Signatures, []string{"sigA=="}) {
			t.Errorf("system %q, signatures %q", second.System, second.Signatures)
		}

		w.Pass(3*24*time.Hour + 14*time.Hour)
		w.Ask("remind me tomorrow")
		third := lastRequest(w)
		contains(t, "message", third.Last().Text, "Tuesday 2000-01-04 23:50 Asia/Tokyo")
		if !strings.HasSuffix(third.System, "Likes figs") || len(third.Messages) != 7 || len(third.Signatures) > 0 {
			t.Errorf("after an idle hour: system %q, %d messages, signatures %q", third.System, len(third.Messages), third.Signatures)
		}
	})
}

func TestARepairOfTheHistoryLasts(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if len(r.Signatures) > 0 {
			return modeltest.Reply{Status: 400, Error: "Invalid `signature` in `thinking` block"}
		}
		return modeltest.Reply{Text: "ok", Signature: map[bool]string{true: "stale"}[r.Number == 1]}
	}
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		for range 3 {
			contains(t, "reply", w.Ask("hello"), "ok")
			w.Restart()
		}
		if n := len(w.Model.Requests()); n != 4 {
			t.Errorf("%d requests, want three and one that was refused", n)
		}
	})
}

func TestAFailedTurnIsExplainedAndTheNextIsAnswered(t *testing.T) {
	for want, bad := range map[string]modeltest.Reply{
		"answer":   {},
		"key":      {Status: 401, Error: "bad key"},
		"too long": {Status: 400, Error: "prompt has 9100 tokens, limit 8192"},
	} {
		script := func(r modeltest.Request) modeltest.Reply {
			if strings.Contains(r.Last().Text, "first") {
				return bad
			}
			return echo(r)
		}
		world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
			contains(t, "reply", w.Ask("first"), want)
			contains(t, "next reply", w.Ask("second"), "re: second")
		})
	}
}

func TestALongBackOffParksAndThenAnswers(t *testing.T) {
	script := modeltest.Sequence(modeltest.Reply{Status: 429, RetryAfter: "600", Error: "slow down"}, modeltest.Reply{Text: "ok"})
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		start := time.Now()
		if notice := w.Ask("go"); notice == "" || time.Since(start) > time.Second {
			t.Errorf("notice %q after %s", notice, time.Since(start))
		}
		w.Pass(599 * time.Second)
		early := len(w.Model.Requests())
		w.Pass(time.Minute)
		if got := w.Chat.Texts(); early != 1 || got[len(got)-1] != "ok" {
			t.Errorf("%d requests before the time, then %q", early, got)
		}
	})
}

func TestADuplicateIsAnsweredOnceAndARepeatTwice(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		input := w.Input(owner, "ok")
		w.Send(input)
		w.Send(input)
		w.Pass(10 * time.Minute)
		w.Send(input)
		w.Ask("ok")
		if got := w.Chat.Texts(); len(got) != 2 {
			t.Errorf("replies = %q, want two", got)
		}
	})
}

func TestTheSweepMakesUpForALostDoorbell(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		w.Send(w.Input(owner, "hello"))
		w.Store.TakeDoorbells()
		w.Pass(15 * time.Minute)
		w.Sweep()
		w.Pass(24 * time.Hour)
		w.Sweep()
		if got := w.Chat.Texts(); len(got) != 1 || len(w.Model.Requests()) != 1 {
			t.Errorf("replies %q from %d model calls", got, len(w.Model.Requests()))
		}
	})
}

func TestALongMessageAndAnswerAreKeptOnlyInTheirSession(t *testing.T) {
	long := strings.Repeat("x", 120_000)
	setup := agenttest.Setup{Script: modeltest.Say(long), YAML: "model: {context_length: 1000000}"}
	world(t, setup, func(t *testing.T, w *agenttest.World) {
		// Equal texts must not share a blob, or consuming one would empty the other.
		w.Send(w.Input(owner, long))
		w.Send(w.Input(owner, long))
		w.Settle()
		if requests := w.Model.Requests(); len(requests) != 2 || !strings.HasSuffix(requests[1].Last().Text, long) {
			t.Errorf("%d requests, want 2 that end in the whole text", len(requests))
		}
		if left, err := w.Store.Blobs.List(t.Context(), "main/conversations/"); len(left) > 0 || err != nil {
			t.Errorf("deleting the session would leave %v, %v", left, err)
		}
	})
}
