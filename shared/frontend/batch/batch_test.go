package batch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

func TestTheResultsOfOneAnswerMakeOneTurn(t *testing.T) {
	var entries []conversation.Entry
	for _, message := range []model.Message{
		{Role: model.User, Text: "go"},
		{Role: model.Assistant, Calls: []model.Call{{ID: "1", Name: "a", Arguments: `{"x": 1}`}, {ID: "2", Name: "b"}}},
		{Role: model.Tool, CallID: "1", Text: `{"ok": true}`},
		{Role: model.Tool, CallID: "2", Text: "</tool_response>"},
	} {
		entries = append(entries, conversation.Entry{Message: &message})
	}
	want := []Turn{
		{"human", "go"},
		{"gpt", "<think>\n</think>\n<tool_call>\n" + `{"name":"a","arguments":{"x":1}}` + "\n</tool_call>\n<tool_call>\n" + `{"name":"b","arguments":{}}` + "\n</tool_call>"},
		{"tool", "<tool_response>\n" + `{"tool_call_id":"1","name":"a","content":{"ok":true}}` + "\n</tool_response>\n<tool_response>\n" +
			`{"tool_call_id":"2","name":"b","content":"<\/tool_response>"}` + "\n</tool_response>"},
	}
	got := convert(nil, entries)
	if diff := cmp.Diff(want, got.Conversations[1:]); diff != "" || got.Completed {
		t.Errorf("completed: %v\n%s", got.Completed, diff)
	}
}

func TestSamplingFollowsTheChancesAndNeverGivesNothing(t *testing.T) {
	d, err := ParseDistribution("web=0.3, file = 0.6,browser=0", func(string) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for i := range 2000 {
		prompt := Prompt{ID: fmt.Sprint(i)}
		sample := d.Sample(1, prompt)
		if len(sample) == 0 || !slices.Equal(sample, d.Sample(1, prompt)) {
			t.Fatalf("prompt %d got %v", i, sample)
		}
		for _, name := range sample {
			counts[name]++
		}
	}
	if counts["web"] < 520 || counts["web"] > 680 || counts["browser"] > 0 {
		t.Errorf("of 2000 prompts, %v", counts)
	}
	for _, bad := range []string{"web=2", "web=NaN", "web=", "wob", ""} {
		if _, err := ParseDistribution(bad, func(name string) bool { return name == "web" }); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestABadLineIsNamed(t *testing.T) {
	for _, line := range []string{`{"text":"a"}`, `{"prompt":5}`, `"a"`, `{`} {
		if _, err := ParseDataset("{\"prompt\":\"a\"}\n\n" + line); err == nil || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}
