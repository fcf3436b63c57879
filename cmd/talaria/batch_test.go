package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"talaria/shared/frontend/batch"
	"talaria/shared/model/modeltest"
)

func TestABatchIsResumedWithoutRepeatingWhatIsDone(t *testing.T) {
	var calls atomic.Int64
	var mended atomic.Bool
	s := newServed(t, func(r modeltest.Request) modeltest.Reply {
		if calls.Add(1); strings.HasSuffix(r.Last().Text, "fragile") && !mended.Load() {
			return modeltest.Reply{Status: 400, Error: "not today"}
		}
		return parrot(r)
	})
	dir := t.TempDir()
	file, output := filepath.Join(dir, "set.jsonl"), filepath.Join(dir, "set")
	dataset := "\uFEFF" + strings.Join([]string{
		`{"prompt":"same"}`, `{"prompt":"call read_file {\"path\":\"absent\"}"}`, ``, `{"prompt":"fragile"}`, `{"prompt":"same"}`, `{"prompt":"call made_up {}"}`,
	}, "\r\n")
	if err := os.WriteFile(file, []byte(dataset), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"batch", "--dataset_file", file, "--output-dir", dir, "--batch_size=2", "--distribution", "file", "--ephemeral_system_prompt", "Be terse"}
	for _, want := range []string{"1 of 5 prompts failed", "add --resume"} {
		command := exec.CommandContext(t.Context(), "talaria", args...)
		command.Env = s.environ
		if out, err := command.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Fatalf("got %v, want a failure that says %q:\n%s", err, want, out)
		}
	}
	torn, err := os.OpenFile(filepath.Join(output, "batch_1.jsonl"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := torn.WriteString(`{"prompt_ind`); err != nil {
		t.Fatal(err)
	}
	torn.Close()
	mended.Store(true)
	calls.Store(0)
	for range 2 {
		if out := s.run(t, "talaria", append(args, "--resume")...); calls.Load() != 1 || !strings.Contains(out, "Completed 4, partial 0, failed 0, dropped 1") {
			t.Fatalf("resuming made %d model calls, and said %s", calls.Load(), out)
		}
	}
	merged, err := os.ReadFile(filepath.Join(output, "trajectories.jsonl"))
	var records []batch.Record
	for line := range strings.Lines(string(merged)) {
		var record batch.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.PromptIndex != len(records) || strings.Contains(line, "Be terse") {
			t.Fatalf("record %d is %s (%v)", len(records), line, err)
		}
		records = append(records, record)
	}
	if len(records) != 4 {
		t.Fatalf("there are %d records (%v)", len(records), err)
	}
	used := records[1]
	if _, listed := used.ToolStats["terminal"]; !listed || used.ToolStats["read_file"] != (batch.ToolStats{Count: 1, Failure: 1}) || used.APICalls != 2 ||
		len(used.Conversations) != 5 || !strings.Contains(used.Conversations[0].Value, `"name":"read_file"`) || strings.Contains(used.Conversations[0].Value, `"name":"terminal"`) {
		t.Errorf("the record with a call is %+v", used)
	}
}

func TestSessionsAreExportedAsShareGPT(t *testing.T) {
	s := newServed(t, parrot)
	s.run(t, "talaria", "chat", "-q", "hello")
	if out := s.run(t, "talaria", "sessions", "export", "--format", "sharegpt"); !strings.Contains(out,
		`{"from":"human","value":"hello"},{"from":"gpt","value":"<think>\n</think>\nYou said hello"}]`) || !strings.Contains(out, `"completed":true`) {
		t.Errorf("the export is %s", out)
	}
}
