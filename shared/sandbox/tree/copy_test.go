package tree_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/sandbox"
	"talaria/shared/sandbox/local"
	"talaria/shared/sandbox/tree"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// folder is a real folder with a copy.
type folder struct {
	tree.History
	t     *testing.T
	dir   string
	blobs store.Blobs
	turns int
}

func newFolder(t *testing.T, maxBytes int64) *folder {
	f := &folder{t: t, dir: t.TempDir(), blobs: inmemory.New().Blobs}
	place := sandbox.Place{Agent: "main", Scope: "person:owner", Workdirs: []string{f.dir}}
	f.History = tree.HistoryOf(local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 30})(place), place, f.blobs, maxBytes)
	return f
}

func (f *folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func (f *folder) put(name string, data []byte, mode fs.FileMode) {
	f.must(os.WriteFile(filepath.Join(f.dir, name), data, mode))
}

func (f *folder) turn() sandbox.Workspace {
	f.turns++
	return f.By(tree.Author{Conversation: "chat", Turn: fmt.Sprint(f.turns)})
}

func (f *folder) run(script string) {
	_, err := f.turn().Run(f.t.Context(), sandbox.Command{Script: script})
	f.must(err)
}

func (f *folder) rollBack() tree.Undone {
	checkpoints, err := f.Checkpoints(f.t.Context())
	f.must(err)
	undone, err := f.Undo(f.t.Context(), checkpoints[slices.IndexFunc(checkpoints, func(c tree.Checkpoint) bool { return c.UndoneBy == "" })], "rollback")
	f.must(err)
	return undone
}

func (f *folder) want(name string, data []byte, mode fs.FileMode) {
	f.t.Helper()
	got, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	if info, _ := os.Stat(filepath.Join(f.dir, name)); !bytes.Equal(got, data) || info.Mode().Perm() != mode {
		f.t.Errorf("%s has %d bytes and the mode %v, want its %d and %v", name, len(got), info.Mode(), len(data), mode)
	}
}

func (f *folder) stored() (all []byte) {
	blobs, err := f.blobs.List(f.t.Context(), "main/")
	f.must(err)
	for _, info := range blobs {
		blob, err := f.blobs.Get(f.t.Context(), info.Name)
		f.must(err)
		all = append(all, blob.Data...)
	}
	return all
}

func TestEveryFileOfALargeFolderComesBack(t *testing.T) {
	f := newFolder(t, 500<<20)
	for i := range 200 {
		f.put(fmt.Sprint(i, ".jpg"), noise(byte(i), 500_000), 0o644)
	}
	f.run("rm *.jpg")
	if undone := f.rollBack(); len(undone.Restored) != 200 {
		t.Fatalf("%d came back, and %d were not kept", len(undone.Restored), len(undone.NotKept))
	}
	for i := range 200 {
		f.want(fmt.Sprint(i, ".jpg"), noise(byte(i), 500_000), 0o644)
	}
}

func TestSmallChangesToALargeFileTakeLittleRoom(t *testing.T) {
	f, data := newFolder(t, 500<<20), noise(1, 15<<20)
	f.put("log", data, 0o644)
	for range 4 {
		f.run("echo a >>log")
		f.run("{ echo b; cat log; } >new; mv new log; cp log twin")
	}
	if size := len(f.stored()); size > 21<<20 {
		t.Errorf("the copy has %d MB", size>>20)
	}
	for range 8 {
		f.rollBack()
	}
	f.want("log", data, 0o644)
}

func TestModesComeBackAndCredentialsAreNeverCopied(t *testing.T) {
	f := newFolder(t, 1<<20)
	f.put("private", []byte("mine"), 0o600)
	f.put("same", []byte("mine"), 0o750)
	f.put("open", []byte("ours"), 0o644)
	f.put(".env", []byte("KEY=first-secret"), 0o600)
	f.put("film", noise(1, 2<<20), 0o644)
	if names, err := f.Uncovered(t.Context()); !slices.Equal(names, []string{"film", ".env"}) {
		t.Errorf("not covered: %q, %v", names, err)
	}
	f.must(f.turn().Write(t.Context(), sandbox.File{Path: ".env", Data: []byte("KEY=second-secret")}))
	f.run("mv private moved")
	f.run("rm moved same .env film; chmod 666 open")
	if undone := f.rollBack(); !slices.Equal(undone.NotKept, []string{".env", "film"}) {
		t.Errorf("got %+v", undone)
	}
	f.want("moved", []byte("mine"), 0o600)
	f.want("same", []byte("mine"), 0o750)
	f.want("open", []byte("ours"), 0o644)
	if bytes.Contains(f.stored(), []byte("-secret")) {
		t.Error("the copy holds a credential")
	}
}

func TestOldVersionsAreDroppedToStayWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t, 3<<20)
		for version := range byte(12) {
			f.must(f.turn().Write(t.Context(), sandbox.File{Path: "data", Data: noise(version, 1<<20)}))
			time.Sleep(5 * time.Minute)
		}
		if checkpoints, _ := f.Checkpoints(t.Context()); len(checkpoints) != 3 || len(f.stored()) > 11<<19 {
			t.Errorf("%d checkpoints take %d kB", len(checkpoints), len(f.stored())>>10)
		}
		for range 3 {
			f.rollBack()
		}
		f.want("data", noise(8, 1<<20), 0o644)
	})
}
