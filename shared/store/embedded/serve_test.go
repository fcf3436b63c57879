package embedded

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/store"
)

func TestAConversationHasOneWorkerAcrossProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		first, second := open(t, path), open(t, path)
		var started atomic.Int64
		handlers := Handlers{Doorbell: func(context.Context, store.Doorbell) error {
			started.Add(1)
			time.Sleep(time.Second)
			return nil
		}}
		serve(t, first, handlers)
		serve(t, second, handlers)
		wantStarted := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			if got := started.Load(); got != want {
				t.Fatalf("%d handlers have started, want %d", got, want)
			}
		}
		must(t, first.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "a"}))
		wantStarted(0, 1)
		must(t, second.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "a"}))
		must(t, second.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "b"}))
		wantStarted(900*time.Millisecond, 2)
		wantStarted(5*time.Second, 3)
	})
}

func TestSignalsWaitForAProcessThatTakesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempPath(t)
		chat, server := open(t, path), open(t, path)
		got := make(chan string, 9)
		note := func(who string) func(context.Context, store.Doorbell) error {
			return func(_ context.Context, bell store.Doorbell) error { got <- who + " " + bell.Conversation; return nil }
		}
		want := func(text string) {
			t.Helper()
			time.Sleep(time.Second)
			if len(got) != 1 || <-got != text {
				t.Fatalf("want only %q to be delivered", text)
			}
		}
		serve(t, chat, Handlers{Doorbell: note("chat"), Takes: func(bell store.Doorbell) bool { return bell.Conversation == "cli" }})
		must(t, server.Bus.Publish(t.Context(), store.Event{Type: "event"}))
		must(t, server.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "telegram"}))
		must(t, server.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "cli"}))
		want("chat cli")
		serve(t, server, Handlers{Doorbell: note("serve")})
		want("serve telegram")
		serve(t, server, Handlers{Event: func(_ context.Context, event store.Event) error { got <- event.Type; return nil }})
		want("event")
	})
}

func TestWorkersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, tempPath(t))
		var started atomic.Int64
		serve(t, db, Handlers{Workers: 2, Doorbell: func(ctx context.Context, _ store.Doorbell) error {
			started.Add(1)
			<-ctx.Done()
			return ctx.Err()
		}})
		for i := range 4 {
			must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: fmt.Sprint(i)}))
		}
		time.Sleep(time.Second)
		if got := started.Load(); got != 2 {
			t.Errorf("%d handlers run, want 2", got)
		}
	})
}

func TestAFailedHandlerIsRetriedLaterAndLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, tempPath(t))
		calls := make(chan time.Time, 9)
		serve(t, db, Handlers{Doorbell: func(context.Context, store.Doorbell) error {
			calls <- time.Now()
			switch len(calls) {
			case 1:
				panic("bug")
			case 2:
				return errors.New("failed")
			}
			return nil
		}})
		must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "c"}))
		time.Sleep(10 * time.Second)
		if len(calls) != 3 {
			t.Fatalf("the handler ran %d times, want 3", len(calls))
		}
		if a, b, c := <-calls, <-calls, <-calls; b.Sub(a) < firstDelay || c.Sub(b) < 2*firstDelay {
			t.Errorf("the waits were %v and %v, want at least %v and twice that", b.Sub(a), c.Sub(b), firstDelay)
		}
	})
}

func TestAKilledWorkersDoorbellIsDeliveredAgain(t *testing.T) {
	if path := os.Getenv("DOOMED_WORKER_DB"); path != "" {
		must(t, open(t, path).Serve(t.Context(), Handlers{Doorbell: func(context.Context, store.Doorbell) error {
			fmt.Println("working")
			select {}
		}}))
	}
	db := open(t, tempPath(t))
	must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "c"}))
	doomed := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	doomed.Env = append(os.Environ(), "DOOMED_WORKER_DB="+db.path)
	output, err := doomed.StdoutPipe()
	must(t, err)
	must(t, doomed.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "working\n" {
		t.Fatalf("the other process said %q", line)
	}

	resumed := make(chan struct{})
	serve(t, db, Handlers{Doorbell: func(context.Context, store.Doorbell) error { close(resumed); return nil }})
	select {
	case <-resumed:
		t.Fatal("two processes handled one conversation at once")
	case <-time.After(2 * pollEvery):
	}
	must(t, doomed.Process.Kill())
	_ = doomed.Wait()
	select {
	case <-resumed:
	case <-time.After(20 * time.Second):
		t.Fatal("the doorbell was lost")
	}
}

func TestServeEndsOnceDamageHasBeenMet(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	defer db.Close()
	must(t, db.Queue.Ring(t.Context(), store.Doorbell{Agent: "main", Conversation: "chat"}))
	err = db.Serve(t.Context(), Handlers{Doorbell: func(ctx context.Context, _ store.Doorbell) error {
		// The table of blobs now starts past the end of the file.
		must(t, db.writer.submit(ctx, func(w *writer) error {
			return w.exec(`PRAGMA writable_schema = ON; UPDATE sqlite_schema SET rootpage = 9999 WHERE name = 'blobs'; PRAGMA schema_version = 77`)
		}))
		_, err := db.Blobs.Get(ctx, "main/file")
		return err
	}})
	if err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("Serve = %v, want the damage", err)
	}
}
