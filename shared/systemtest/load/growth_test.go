package load

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/systemtest/agenttest"
)

// stored adds up an agent's items and blobs, and reports whether any holds a word.
func stored(t *testing.T, w *agenttest.World, word string) (bytes int, found bool) {
	t.Helper()
	count := func(data []byte) { bytes, found = bytes+len(data), found || strings.Contains(string(data), word) }
	must(t, w.Store.Table.Scan(t.Context(), "main/", func(item store.Item) error { count(item.Data); return nil }))
	blobs, err := w.Store.Blobs.List(t.Context(), "main/")
	must(t, err)
	for _, info := range blobs {
		blob, err := w.Store.Blobs.Get(t.Context(), info.Name)
		must(t, err)
		count(blob.Data)
	}
	return bytes, found
}

func TestReviewsSeeTheSessionWithoutStoringItAgain(t *testing.T) {
	const turns = 120
	for _, settings := range []string{"", "auxiliary: {background_review: {provider: custom, model: small}}"} {
		synctest.Test(t, func(t *testing.T) {
			var w *agenttest.World
			w = agenttest.New(t, agenttest.Setup{YAML: settings, Script: func(r modeltest.Request) modeltest.Reply {
				if strings.Contains(r.Last().Text, "Background review") { // It takes two workers, of which the second has only the store.
					w.Restart()
					return modeltest.Reply{Calls: modeltest.Call("skills_list", "{}").Calls, Delay: 3 * time.Minute}
				}
				return modeltest.Reply{Text: "ok"}
			}})
			for n := range turns {
				w.Ask(fmt.Sprint("Note ", n, strings.Repeat(" and so on", 50)))
			}
			if bytes, _ := stored(t, w, ""); bytes/turns > 8000 {
				t.Errorf("with %q a turn takes %d bytes", settings, bytes/turns)
			}
			requests := w.Model.Requests()
			first, second := requests[len(requests)-2], requests[len(requests)-1]
			if len(first.Messages) != 2*turns+1 || len(second.Messages) != 2*turns+3 || first.System != second.System || len(second.Tools) != len(first.Tools) {
				t.Errorf("with %q the last review saw %d and then %d messages", settings, len(first.Messages), len(second.Messages))
			}
		})
	}
}

func TestAReviewTrustsTheSizeThatTheProviderReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := modeltest.Sequence(modeltest.Reply{Text: "ok", Usage: model.Usage{Input: 4000, Output: 1}})
		w := agenttest.New(t, agenttest.Setup{YAML: "model: {context_length: 32000}", Script: script})
		for range 30 {
			w.Ask(strings.Repeat("and so on ", 300))
		}
		if calls := len(w.Model.Requests()); calls != 33 {
			t.Errorf("%d model calls, want one for each turn and review, and none for a summary", calls)
		}
	})
}

func TestRetentionErasesSessionsOnceTheyAreOldEnough(t *testing.T) {
	for settings, erases := range map[string]bool{"": false, "sessions: {keep_days: 10}": true, "sessions: {retention_days: 10, auto_prune: true}": false} {
		synctest.Test(t, func(t *testing.T) {
			w := agenttest.New(t, agenttest.Setup{YAML: settings, Script: modeltest.Say("ok")})
			days := func(count int) {
				for range count {
					w.Pass(24 * time.Hour)
					w.Sweep()
				}
			}
			kept := func() (words []string) {
				for _, word := range []string{"aardvark", "zebra"} {
					if _, found := stored(t, w, word); found {
						words = append(words, word)
					}
				}
				return words
			}
			w.Ask("/busy steer")
			w.Ask("aardvark")
			days(6)
			w.Ask("/new")
			w.Ask("zebra")
			for _, step := range []struct {
				days int
				want []string
			}{{3, []string{"aardvark", "zebra"}}, {4, []string{"zebra"}}, {6, nil}} {
				if days(step.days); erases && !slices.Equal(kept(), step.want) || !erases && len(kept()) != 2 {
					t.Errorf("with %q, on %s the store holds %q", settings, time.Now().Format(time.DateOnly), kept())
				}
			}
			if status := w.Ask("/status"); !strings.Contains(status, "steer") || w.Ask("hi") != "ok" {
				t.Errorf("with %q the chat has not kept its choice, or does not go on: %q", settings, status)
			}
		})
	}
}
