package tree

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/sandbox"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// step is one turn's change: a path and its content, or "-" for a removal.
type step struct{ turn, path, content string }

func newArchive() Archive { return Archive{Blobs: inmemory.New().Blobs, Prefix: "main/tree/"} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func play(t *testing.T, a Archive, steps ...step) Manifest {
	t.Helper()
	for _, s := range steps {
		changes, err := a.Store(t.Context(), []sandbox.File{{Path: s.path, Data: []byte(s.content), Remove: s.content == "-"}})
		must(t, err)
		must(t, a.Apply(t.Context(), changes, Author{Turn: s.turn}))
	}
	manifest, err := a.Load(t.Context())
	must(t, err)
	return manifest
}

func contents(t *testing.T, a Archive) (all string) {
	t.Helper()
	files, err := a.Read(t.Context(), play(t, a).Files)
	must(t, err)
	for _, file := range files {
		all += file.Path + "=" + string(file.Data) + ";"
	}
	return all
}

func TestWhatChangesLeaveAndWhichCanBeUndone(t *testing.T) {
	for name, tc := range map[string]struct {
		steps       []step
		files       string
		checkpoints int
	}{
		"nothing":                         {nil, "", 0},
		"an empty file":                   {[]step{{"1", "a", ""}}, "a=;", 1},
		"the later writer wins":           {[]step{{"1", "a", "x"}, {"2", "a", "y"}}, "a=y;", 2},
		"the same content again":          {[]step{{"1", "a", "x"}, {"2", "a", "x"}}, "a=x;", 1},
		"a turn that undoes itself":       {[]step{{"1", "a", "x"}, {"1", "a", "-"}}, "", 0},
		"removing what is not there":      {[]step{{"1", "a", "-"}}, "", 0},
		"a change by nobody":              {[]step{{"", "a", "x"}}, "a=x;", 0},
		"a file in the place of a folder": {[]step{{"1", "a/b/c", "x"}, {"2", "a", "y"}}, "a=y;", 2},
		"a skipped folder has no history": {[]step{{"1", "node_modules/a", "x"}}, "node_modules/a=x;", 0},
	} {
		a := newArchive()
		if manifest := play(t, a, tc.steps...); contents(t, a) != tc.files || len(manifest.Checkpoints) != tc.checkpoints {
			t.Errorf("%s: %q with %d checkpoints, want %q with %d", name, contents(t, a), len(manifest.Checkpoints), tc.files, tc.checkpoints)
		}
	}
}

func TestUndoingLeavesAloneWhatChangedSince(t *testing.T) {
	a := newArchive()
	manifest := play(t, a, step{"", "edited", "old"}, step{"", "gone", "old"},
		step{"1", "edited", "new"}, step{"1", "edited", "newer"}, step{"1", "gone", "-"}, step{"1", "made", "x"}, step{"1", "shared", "x"}, step{"2", "shared", "y"})
	undone, err := History{archive: a, archived: struct{ Archived }{}}.Undo(t.Context(), manifest.Checkpoints[0], "command")
	must(t, err)
	if diff := cmp.Diff(Undone{Restored: []string{"edited", "gone"}, Removed: []string{"made"}, ChangedSince: []string{"shared"}}, undone); diff != "" {
		t.Error(diff)
	}
	if got := contents(t, a); got != "edited=old;gone=old;shared=y;" {
		t.Errorf("the files are %q", got)
	}
}

func TestManySmallPacksAreJoinedAndOldCheckpointsGo(t *testing.T) {
	a, want := newArchive(), ""
	var manifest Manifest
	for i := range MaxPacks + 1 {
		name := fmt.Sprintf("%03d", i)
		manifest, want = play(t, a, step{name, name, "v" + name}), want+name+"=v"+name+";"
	}
	if got, packs := contents(t, a), len(manifest.Files.ByPack()); got != want || packs != 1 || len(manifest.Checkpoints) != maxCheckpoints {
		t.Errorf("%d packs and %d checkpoints hold %q", packs, len(manifest.Checkpoints), got)
	}
}

func TestAPackGoesAnHourAfterNothingNeedsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newArchive()
		packs := func(after time.Duration) int {
			time.Sleep(after)
			play(t, a, step{"", "empty", ""})
			blobs, err := a.Blobs.List(t.Context(), a.PackBlob(""))
			must(t, err)
			return len(blobs)
		}
		play(t, a, step{"", "a", "unneeded"}, step{"", "a", "for undoing"}, step{"1", "a", "live"})
		if soon, later := packs(59*time.Minute), packs(2*time.Minute); soon != 3 || later != 2 {
			t.Errorf("%d packs within the hour and %d after it, want 3 and 2", soon, later)
		}
	})
}

func TestAShortOrMissingPackIsAnErrorThatNamesTheFile(t *testing.T) {
	a := newArchive()
	files := play(t, a, step{"1", "notes.md", "whole"}).Files
	pack := a.PackBlob(files["notes.md"].Pack)
	_, err := a.Blobs.Put(t.Context(), pack, []byte("who"), store.BlobCondition{})
	must(t, err)
	_, short := a.Read(t.Context(), files)
	must(t, a.Blobs.Delete(t.Context(), pack))
	_, missing := a.Read(t.Context(), files)
	if !errors.Is(short, io.ErrUnexpectedEOF) || !errors.Is(missing, store.ErrNotFound) || !strings.Contains(short.Error(), "notes.md") {
		t.Errorf("a short pack gave %v, and a missing one %v", short, missing)
	}
}
