package api

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

const (
	completions = "POST /v1/chat/completions"
	hello       = `{"messages":[{"role":"user","content":"hi"}]}`
	streamHello = `{"stream":true,"messages":[{"role":"user","content":"hi"}]}`
)

func inWorld(t *testing.T, script modeltest.Script, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, agenttest.Setup{Script: script})) })
}

func TestACompletionBringsItsOwnHistoryAndLeavesNone(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		w.call(w.key, completions, `{"messages":[{"role":"system","content":"Be a pirate"},{"role":"user","content":"a"},
			{"role":"assistant","content":"b"},{"role":"user","content":[{"type":"text","text":"/new"}]}]}`).want(t, 200, `"content":"(a|b|/new)"`, "prompt_tokens")
		if first := w.Model.Requests()[0]; !strings.Contains(first.System, "Be a pirate") || len(first.Tools) == 0 {
			t.Errorf("the model got %d tools and the prompt %q", len(first.Tools), first.System)
		}
		w.call(w.key, completions, hello).want(t, 200, `"(hi)"`)
	})
}

func TestANamedSessionRemembersAndTakesNewInstructions(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		w.call(w.key, completions, hello, "X-Hermes-Session-Id", "a/b").want(t, 200)
		w.call(w.key, completions, `{"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"more"}]}`,
			"X-Hermes-Session-Id", "a/b").want(t, 200, "(hi|(hi)|more)")
		if !strings.Contains(w.Model.Requests()[1].System, "Be brief") {
			t.Error("the new instructions did not reach the model")
		}
	})
}

func TestResponsesBranchFromAnyEarlierOne(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		first := w.call(w.key, "POST /v1/responses", `{"input":"a"}`).want(t, 200).id()
		for _, next := range []string{"b", "c"} {
			w.call(w.key, "POST /v1/responses", `{"input":"`+next+`","previous_response_id":"`+first+`"}`).want(t, 200, "(a|(a)|"+next+")")
		}
		w.call(w.key, "DELETE /v1/responses/"+first, "").want(t, 200)
		w.call(w.key, "GET /v1/responses/"+first, "").want(t, 404)
	})
}

func TestAStreamAddsUpToWhatWasSaid(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("one two ", 20))
	first := modeltest.Call("todo", `{}`)
	first.Text, first.Pace = "Let me look at that.", 300*time.Millisecond
	inWorld(t, modeltest.Sequence(first, modeltest.Reply{Text: long, Pace: 100 * time.Millisecond}), func(t *testing.T, w *world) {
		var deltas []string
		for line := range strings.Lines(w.call(w.key, completions, streamHello).want(t, 200, "data: [DONE]").Body.String()) {
			var chunk struct {
				Choices []struct{ Delta struct{ Content string } }
			}
			if json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &chunk) == nil {
				deltas = append(deltas, chunk.Choices[0].Delta.Content)
			}
		}
		if got := strings.Join(deltas, ""); got != first.Text+"\n\n"+long || len(deltas) < 8 {
			t.Errorf("the stream was %q", deltas)
		}
	})
}

func TestALongAnswerAndAnImageGetThrough(t *testing.T) {
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	long := strings.Repeat("x", 400_000)
	inWorld(t, modeltest.Say(long), func(t *testing.T, w *world) {
		w.call(w.key, completions, `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+pixel+`"}}]}]}`).want(t, 200, long)
		if len(w.Model.Requests()[0].Last().Images) != 1 {
			t.Error("the model was not shown the image")
		}
	})
}

func TestASlowTurnGivesARunToComeBackTo(t *testing.T) {
	inWorld(t, modeltest.Sequence(modeltest.Reply{Text: "a b c d e f g h", Pace: 20 * time.Second}), func(t *testing.T, w *world) {
		late := w.call(w.key, completions, hello).want(t, 504, "still_running")
		if late.Header().Get("X-Should-Retry") != "false" {
			t.Error("a client would run the turn again")
		}
		time.Sleep(5 * time.Minute)
		w.call(w.key, "GET /v1/runs/"+late.Header().Get("X-Talaria-Run-Id"), "").want(t, 200, `"completed"`, "a b c d e f g h")
	})
}

func TestAFailedTurnIsAnError(t *testing.T) {
	inWorld(t, modeltest.Sequence(modeltest.Reply{Status: 401, Error: "bad key"}), func(t *testing.T, w *world) {
		w.call(w.key, completions, hello).want(t, 502, "turn_failed")
		w.call(w.key, completions, streamHello).want(t, 200, `"error"`)
	})
}

func TestAnIdempotencyKeyRunsOnce(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		start := func(body string) answer { return w.call(w.key, "POST /v1/runs", body, "Idempotency-Key", "k") }
		id := start(`{"input":"a"}`).want(t, 202).id()
		w.call(w.key, "GET /v1/runs/"+id+"/events", "").want(t, 200, "message.delta", "run.completed")
		start(`{"input":"a"}`).want(t, 202, id)
		start(`{"input":"b"}`).want(t, 409)
		time.Sleep(time.Second)
		if calls := len(w.Model.Requests()); calls != 1 {
			t.Errorf("the model was called %d times", calls)
		}
	})
}

func asksFirst(r modeltest.Request) modeltest.Reply {
	if r.Last().Role == model.Tool {
		return modeltest.Reply{Text: "Got " + r.Last().Text}
	}
	return modeltest.Call("clarify", `{"question":"Which colour?","choices":["red","blue"]}`)
}

func TestARunWaitsForItsAnswer(t *testing.T) {
	inWorld(t, asksFirst, func(t *testing.T, w *world) {
		run := "/v1/runs/" + w.call(w.key, "POST /v1/runs", `{"input":"paint"}`).id()
		w.call(w.key, "GET "+run+"/events", "").want(t, 200, "approval.request", "stream.timeout")
		w.call(w.key, "GET "+run, "").want(t, 200, "waiting_for_approval", "Which colour?")
		w.call(w.key, "POST "+run+"/approval", `{}`).want(t, 400)
		w.call(w.key, "POST "+run+"/approval", `{"choice":"blue"}`).want(t, 200)
		w.call(w.key, "GET "+run+"/events", "").want(t, 200, "tool.started", "tool.completed", "run.completed", `Got `)
		w.call(w.key, "POST "+run+"/approval", `{"choice":"blue"}`).want(t, 409)
	})
}

func TestAnApprovalTakesTheAnswersThatChatDoes(t *testing.T) {
	risky := func(r modeltest.Request) modeltest.Reply {
		if r.Last().Role == model.Tool {
			return modeltest.Reply{Text: "Got " + r.Last().Text}
		}
		return modeltest.Call("read_file", `{"path":".env"}`)
	}
	for _, answer := range []string{"1", "Yes!", "4", "n"} {
		inWorld(t, risky, func(t *testing.T, w *world) {
			run := "/v1/runs/" + w.call(w.key, "POST /v1/runs", `{"input":"read"}`).id()
			w.call(w.key, "GET "+run+"/events", "").want(t, 200, "approval.request")
			w.call(w.key, "POST "+run+"/approval", `{"choice":"perhaps"}`).want(t, 400)
			w.call(w.key, "POST "+run+"/approval", `{"choice":"`+answer+`"}`).want(t, 200)
			w.call(w.key, "GET "+run+"/events", "").want(t, 200, "run.completed")
		})
	}
}

func TestStopEndsOnlyTheRunThatItNames(t *testing.T) {
	inWorld(t, modeltest.Sequence(modeltest.Reply{Text: "done", Delay: 30 * time.Second}), func(t *testing.T, w *world) {
		var runs []string
		for range 3 {
			runs = append(runs, "/v1/runs/"+w.call(w.key, "POST /v1/runs", `{"input":"go","session_id":"s"}`).id())
			time.Sleep(2 * time.Second)
		}
		w.call(w.key, "POST "+runs[1]+"/stop", "").want(t, 200, "stopping")
		time.Sleep(3 * time.Second)
		w.call(w.key, "GET "+runs[0], "").want(t, 200, `"running"`)
		w.call(w.key, "POST "+runs[0]+"/stop", "").want(t, 200)
		for i, end := range []string{"run.cancelled", "run.cancelled", "run.completed"} {
			w.call(w.key, "GET "+runs[i]+"/events", "").want(t, 200, end)
		}
		if calls := len(w.Model.Requests()); calls != 2 {
			t.Errorf("the model was called %d times, want 2", calls)
		}
	})
}

func TestBadRequestsAreExplained(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		for body, want := range map[string]string{
			`{`: "JSON object", `[]`: "JSON object", `{}`: "last message", `{"messages":5}`: "messages cannot be",
			`{"messages":[{"role":"user","content":" "}]}`:               "empty",
			`{"messages":[{"role":"boss","content":"x"}]}`:               "not a role",
			`{"messages":[{"role":"user","content":7}]}`:                 "string or a list",
			`{"messages":[{"role":"user","content":[{"type":"file"}]}]}`: "not supported",
		} {
			w.call(w.key, completions, body).want(t, 400, want)
		}
		w.call(w.key, completions, strings.Repeat(" ", 5<<20)).want(t, 413)
		w.call(w.key, "POST /v1/runs", `{"input":"`+strings.Repeat("x", 2<<20)+`"}`).want(t, 413)
		w.call(w.key, completions, "\uFEFF"+hello).want(t, 200)
	})
}

func TestTheServerKeyAndListedOriginsAreLetIn(t *testing.T) {
	for key, status := range map[string]int{"a-long-enough-server-key": 200, "short": 401} {
		w := newWorld(t, agenttest.Setup{Script: echo, Env: map[string]string{"API_SERVER_KEY": key, "API_SERVER_CORS_ORIGINS": "https://a.example"}})
		w.call(key, "GET /v1/models", "").want(t, status)
		w.call(key+"x", "GET /v1/models", "").want(t, 401)
		w.call("", "OPTIONS /v1/models", "", "Origin", "https://a.example").want(t, 204)
		w.call("", "OPTIONS /v1/models", "", "Origin", "https://b.example").want(t, 404)
	}
}
