package schedule_test

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
)

// world starts on Monday 4 January 2027 at 07:00 UTC.
func world(t *testing.T, setup agenttest.Setup, test func(*testing.T, *agenttest.World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 4, 7, 0, 0, 0, time.UTC)))
		setup.YAML += "\ntimezone: UTC"
		if setup.Script == nil {
			setup.Script = obedient(modeltest.Say("the result"))
		}
		test(t, agenttest.New(t, setup))
	})
}

// obedient passes a chat message that ends in JSON to the cronjob tool, and answers with the tool's result. Runs go to inRuns.
func obedient(inRuns modeltest.Script) modeltest.Script {
	return func(r modeltest.Request) modeltest.Reply {
		last := r.Last()
		switch at := strings.Index(last.Text, `{"action"`); {
		case strings.Contains(r.System, "[SILENT]"):
			return inRuns(r)
		case last.Role == model.User && at >= 0:
			return modeltest.Call("cronjob", last.Text[at:])
		default:
			return modeltest.Reply{Text: last.Text}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

// during returns what the chats are sent while time passes.
func during(w *agenttest.World, span time.Duration) string {
	before := len(w.Chat.Texts())
	w.Pass(span)
	return heading.ReplaceAllString(strings.Join(w.Chat.Texts()[before:], "|"), "")
}

// heading is the name ahead of a result, which has a test of its own.
var heading = regexp.MustCompile(`⏰ (\*\*.*?\*\*(\n\n|: )|Reminder: )?`)

func allJobs(t *testing.T, w *agenttest.World) []schedule.Job {
	t.Helper()
	jobs, err := w.Agent().Jobs.List(t.Context(), schedule.AnyScope)
	must(t, err)
	return jobs
}

// history gives the outcomes of a job's runs, newest first.
func history(t *testing.T, w *agenttest.World, job schedule.Job) string {
	t.Helper()
	runs, err := w.Agent().Jobs.Runs(t.Context(), job.ID, 0)
	must(t, err)
	var outcomes []string
	for _, run := range runs {
		outcomes = append(outcomes, strings.TrimSuffix(run.Outcome(), ", delivered to test:owner"))
	}
	return strings.Join(outcomes, "|")
}

func lastPrompt(w *agenttest.World) string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Last().Text
}
