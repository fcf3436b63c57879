package recall_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model/modeltest"
	"talaria/shared/state/recall"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

func TestASessionThatLostAnEntryDoesNotStopSearchOrExport(t *testing.T) {
	const scope = "person:owner"
	synctest.Test(t, func(t *testing.T) {
		w, ctx := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("noted")}), t.Context()
		w.Ask("an otter")
		w.Ask("a heron")
		a := w.Agent()
		sessions, err := a.Conversations.Sessions(ctx, scope, 0)
		if err == nil {
			err = w.Store.Table.Commit(ctx, store.Delete(store.Key{Partition: a.Conversations.JournalPartition(sessions[0].ID), Sort: "0000000001"}).IfPresent())
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := a.Recall.Search(ctx, scope, recall.Search{Query: "heron"}); err == nil {
			t.Error("a journal that may only be in mid-commit was indexed with a gap")
		}
		time.Sleep(time.Hour)
		if hits, err := a.Recall.Search(ctx, scope, recall.Search{Query: "heron"}); len(hits) != 1 {
			t.Errorf("hits = %v, %v", hits, err)
		}
		var exported bytes.Buffer
		if err := a.Recall.ExportAll(ctx, scope, &exported, a.Recall.Export); err != nil || !strings.Contains(exported.String(), "heron") {
			t.Errorf("export = %q, %v", exported.String(), err)
		}
	})
}

func TestWhatWasUndoneIsNotFoundEvenIfNoTurnFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("noted")})
		w.Ask("an otter")
		w.Ask("a heron")
		if err := w.Agent().Recall.Save(t.Context(), "person:owner"); err != nil {
			t.Fatal(err)
		}
		w.Ask("/undo")
		w.Ask("/new")
		for word, want := range map[string]int{"otter": 1, "heron": 0} {
			if hits, err := w.Agent().Recall.Search(t.Context(), "person:owner", recall.Search{Query: word}); len(hits) != want || err != nil {
				t.Errorf("hits for %s = %v, %v", word, hits, err)
			}
		}
	})
}
