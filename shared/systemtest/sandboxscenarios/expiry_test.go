package sandboxscenarios

import (
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/systemtest/agenttest"
)

func TestTheCopyOfASentFileIsDeletedAfterAMonth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		w := newWorld(t, agenttest.Setup{})
		w.put("a.csv", "content")
		wantAfter := func(span time.Duration, want int) {
			t.Helper()
			w.Pass(span)
			w.Sweep()
			if copies, err := w.Store.Blobs.List(t.Context(), "main/sent/"); len(copies) != want || err != nil {
				t.Errorf("%v, %v; want %d copies", copies, err, want)
			}
		}
		w.Ask("say:\nMEDIA:a.csv")
		wantAfter(29*day, 1)
		w.Ask("say:\nMEDIA:a.csv")
		wantAfter(3*day, 1)
		wantAfter(29*day, 0)
		w.wantFile("a.csv", "content")
	})
}
