package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
)

type said struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// converse sends a history as an OpenAI client does, and returns it with the question and its answer added.
func (w *world) converse(t *testing.T, key string, stream bool, history []said, text string) []said {
	t.Helper()
	history = append(history[:len(history):len(history)], said{"user", text})
	body, _ := json.Marshal(map[string]any{"stream": stream, "messages": history})
	answer := ""
	for line := range strings.Lines(w.call(key, completions, string(body)).want(t, 200).Body.String()) {
		var chunk struct {
			Choices []struct{ Delta, Message said }
		}
		if json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &chunk) == nil {
			answer += chunk.Choices[0].Delta.Content + chunk.Choices[0].Message.Content
		}
	}
	return append(history, said{"assistant", answer + "\n"})
}

func (w *world) wantSessions(t *testing.T, want int) {
	t.Helper()
	sessions, err := w.Agent().Conversations.Sessions(t.Context(), conversation.PersonScope(conversation.OwnerPerson), 0)
	got := 0
	for _, session := range sessions {
		if session.Kind == conversation.API {
			got++
		}
	}
	if err != nil || got != want {
		t.Errorf("%d sessions (%v), want %d", got, err, want)
	}
}

func TestAGrowingHistoryIsOneSession(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if strings.HasSuffix(r.Last().Text, "question 2") {
			reply := modeltest.Call("todo", "{}")
			reply.Text = "Let me look."
			return reply
		}
		return modeltest.Reply{Text: fmt.Sprint("I have seen ", len(r.Messages))}
	}
	for _, stream := range []bool{false, true} {
		inWorld(t, script, func(t *testing.T, w *world) {
			var history []said
			for n := range 6 {
				history = w.converse(t, w.key, stream, history, fmt.Sprint("question ", n))
			}
			// The session has the tool's call and result too, which the client never saw.
			if w.wantSessions(t, 1); history[11].Content != "I have seen 13\n" {
				t.Errorf("the last answer was %q", history[11].Content)
			}
		})
	}
}

func TestAHistoryThatDepartsFromItsSessionIsABranch(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		first := w.converse(t, w.key, false, nil, "a")
		second := w.converse(t, w.key, false, first, "b")
		branch := w.converse(t, w.key, false, first, "c")
		edited := w.converse(t, w.key, false, []said{{"user", "a"}, {"assistant", "edited"}}, "d")
		if strings.Contains(branch[3].Content, "b") || !strings.Contains(edited[3].Content, "edited") {
			t.Errorf("the branches were answered with %q and %q", branch[3].Content, edited[3].Content)
		}
		w.converse(t, w.key, false, second, "e")
		w.converse(t, w.key, false, branch, "f")
		w.wantSessions(t, 3)
	})
}

func TestAChainOfResponsesIsOneSession(t *testing.T) {
	inWorld(t, echo, func(t *testing.T, w *world) {
		w.call(w.key, "POST /v1/responses", `{"input":"a"}`).want(t, 200)
		id := w.call(w.key, "POST /v1/responses", `{"input":[{"role":"user","content":"a"},{"role":"assistant","content":"(a)"},{"role":"user","content":"b"}]}`).id()
		for range 2 {
			w.call(w.key, "POST /v1/responses", `{"input":"c","previous_response_id":"`+id+`"}`, "Idempotency-Key", "k").want(t, 200, "|b|", "|c)")
		}
		w.wantSessions(t, 1)
	})
}
