package todo_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

func TestTheListIsKeptMergedAndBelongsToItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{YAML: "background_review_probability: 0", Script: func(r modeltest.Request) modeltest.Reply {
			last := r.Last()
			if last.Role == model.Tool {
				return modeltest.Reply{Text: last.Text}
			}
			return modeltest.Call("todo", last.Text[strings.Index(last.Text, "{"):])
		}})
		for _, step := range [][2]string{
			{`{"todos":[{"id":"a","content":"Pack"},{"content":"Go"}]}`, `"pending":2`},
			{`{"merge":true,"todos":[{"id":"a","status":"Completed"}]}`, `{"id":"a","content":"Pack","status":"completed"},{"id":"2"`},
			{`{"merge":true,"todos":[{"id":"a","status":"meh"}]}`, "must be pending"},
			{`{}`, `"completed":1`},
			{"/new", "new session"},
			{`{}`, `"todos":[]`},
		} {
			if got := w.Ask(step[0]); !strings.Contains(got, step[1]) {
				t.Errorf("%s gave %s, want %s", step[0], got, step[1])
			}
		}
	})
}
