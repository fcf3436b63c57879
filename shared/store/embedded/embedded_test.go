package embedded

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"talaria/shared/store"
	"talaria/shared/store/storetest"
)

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "new home?#%", "talaria.db") }

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs Serve until the test ends or stop is called.
func serve(t *testing.T, db *DB, handlers Handlers) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- db.Serve(ctx, handlers) }()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-done) })
	t.Cleanup(stop)
	return stop
}

func TestContract(t *testing.T) {
	db := open(t, tempPath(t))
	var inbox storetest.Recorder
	serve(t, db, Handlers{Doorbell: inbox.Doorbell, Alarm: inbox.Alarm, Event: inbox.Event})
	storetest.Run(t, func(*testing.T) storetest.Subject { return storetest.Subject{Store: db.Store, Take: inbox.Take} })
}

func TestFilesArePrivateAndSynced(t *testing.T) {
	db := open(t, tempPath(t))
	for _, path := range []string{filepath.Dir(db.path), db.path, db.path + "-wal"} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v, want it private", path, info.Mode())
		}
	}
	var level int
	must(t, db.writer.conn.QueryRowContext(t.Context(), "PRAGMA synchronous").Scan(&level))
	if level != 2 {
		t.Errorf("synchronous = %d, want 2 (FULL)", level)
	}
}

func TestManyCanCreateTheDatabaseAtOnce(t *testing.T) {
	path := tempPath(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			db, err := Open(path)
			if err == nil {
				err = errors.Join(db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "c"}), db.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestFailuresNameTheRemedy(t *testing.T) {
	wantText := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want it to say %q", err, want)
		}
	}
	damaged, junk := filepath.Join(t.TempDir(), "db"), bytes.Repeat([]byte("junk"), 500)
	must(t, os.WriteFile(damaged, junk, 0o600))
	_, err := Open(damaged)
	wantText(err, "is damaged")
	if kept, _ := os.ReadFile(damaged); !bytes.Equal(kept, junk) {
		t.Error("the damaged file was changed")
	}
	_, err = Open(filepath.Join(damaged, "db"))
	wantText(err, "set TALARIA_HOME")

	db := open(t, tempPath(t))
	wantText(db.explain(&os.PathError{Err: syscall.EROFS}), "set TALARIA_HOME")
	must(t, db.exec(t.Context(), "PRAGMA max_page_count = 20"))
	_, err = db.Blobs.Put(t.Context(), "main/big", make([]byte, 1<<20), store.BlobCondition{})
	wantText(err, "disk is full")

	must(t, db.exec(t.Context(), "PRAGMA user_version = 99"))
	_, err = Open(db.path)
	wantText(err, "newer release")
}

func TestCleaningRemovesOnlyExpiredItems(t *testing.T) {
	db := open(t, tempPath(t))
	old, live := store.Key{Partition: "p", Sort: "old"}, store.Key{Partition: "p", Sort: "live"}
	must(t, db.Table.Commit(t.Context(),
		store.Put(store.Item{Key: old, Expires: time.Now()}), store.Put(store.Item{Key: live, Expires: time.Now().Add(time.Hour)})))
	must(t, db.clean(t.Context()))
	must(t, db.Table.Commit(t.Context(), store.Check(old).IfAbsent(), store.Check(live).IfPresent()))
}

func BenchmarkOpen(b *testing.B) {
	path := tempPath(b)
	for b.Loop() {
		db, err := Open(path)
		must(b, err)
		must(b, db.Close())
	}
}

func BenchmarkCommit(b *testing.B) {
	db := open(b, tempPath(b))
	write := store.Put(store.Item{Key: store.Key{Partition: "p", Sort: "s"}, Data: make([]byte, 2000)})
	for b.Loop() {
		write.Item.Version++
		must(b, db.Table.Commit(b.Context(), write))
	}
}
