package trigger_test

import (
	"strings"
	"testing"

	"talaria/shared/frontend/trigger"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
)

// The scheduler's role cannot write to the bucket, and JSON stores a "<" as six bytes.
func TestStartingARunNeedsNoBlob(t *testing.T) {
	w, ctx, bulky := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("seen")}), t.Context(), strings.Repeat("<", 19_000)
	jobs := w.Agent().Jobs
	if _, _, err := trigger.Add(ctx, jobs, "news", "", schedule.Filter{}, schedule.Draft{}); err != nil {
		t.Fatal(err)
	}
	if err := trigger.FromRule(ctx, w.Store.Store, "", "news", schedule.JSON(`{"id":"1","detail":"`+bulky+`"}`)); err != nil {
		t.Fatal(err)
	}
	if blobs, err := w.Store.Blobs.List(ctx, "main/conversations/"); len(blobs) > 0 || err != nil {
		t.Errorf("the event was stored as %v, %v", blobs, err)
	}
	if _, err := jobs.Compose(ctx, schedule.Terminal(), "key", schedule.Draft{Schedule: new("every 1h"), Prompt: &bulky}); err == nil {
		t.Error("a job was made whose prompt the scheduler could not post")
	}
}
