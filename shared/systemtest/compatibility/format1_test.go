package compatibility

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/lambdafn"
	"talaria/shared/app/scheduler"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/recall"
	"talaria/shared/state/token"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func parse[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, json.Unmarshal(read(t, path), &value))
	return value
}

// restored opens a copy of a fixture, 45 minutes after it was begun: each fake clock starts at the same instant.
func restored(t *testing.T, folder string, check func(*testing.T, *home)) {
	t.Helper()
	unpacker, err := gzip.NewReader(bytes.NewReader(read(t, filepath.Join(folder, "talaria.db.gz"))))
	must(t, err)
	data, err := io.ReadAll(unpacker)
	must(t, err)
	path := filepath.Join(t.TempDir(), "talaria.db")
	must(t, os.WriteFile(path, data, 0o600))
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(45 * time.Minute)
		h := open(t, path)
		for name, value := range parse[map[string]string](t, filepath.Join(folder, "secrets.json")) {
			must(t, h.db.Secrets.Set(t.Context(), config.MainAgent, store.Private, name, value))
		}
		check(t, h)
	})
}

func TestASessionGoesOnFromItsSummaryAndToolCalls(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.serve()
		h.say(owner, "and then?", "Heard:")
		requests := h.Model.Requests()
		shown := string(requests[len(requests)-1].Body)
		contains(t, shown, summary, `"tool_calls"`, "Book the tram", "and then?")
		if strings.Contains(shown, "marmalade") {
			t.Error("what was compressed away came back")
		}
		h.say(owner, "use: todo {}", "Book the tram")
		h.say(owner, "/new")
		h.say(owner, `use: session_search {"query":"marmalade","detail":"excerpts"}`, "cellar")
	})
}

func TestMemoryKeepsItsHistory(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say(owner, "/memory", "Likes figs", "Lives in Porto")
		h.say(owner, "/memory undo 1")
		h.send(owner, "/memory")
		if got := h.serve(); strings.Contains(got, "figs") || !strings.Contains(got, "Porto") {
			t.Errorf("memory after undoing its first change = %q", got)
		}
	})
}

func TestASkillVerifiesAndRollsBack(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say(owner, `use: skill_view {"name":"soup"}`, "Add pepper.")
		skills := h.Agent().Skills
		soup, err := skills.Find(t.Context(), conversation.PersonScope(owner), "soup")
		must(t, err)
		_, err = skills.Rollback(t.Context(), soup, 1)
		must(t, err)
		h.say(owner, `use: skill_view {"name":"soup"}`, "Add salt.")
	})
}

func TestAJobFiresAgainAndAgain(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		if got := h.serve(); strings.Contains(got, "of tea") {
			t.Errorf("the job ran early: %q", got)
		}
		for range 2 {
			time.Sleep(48 * time.Hour)
			contains(t, h.serve(), "Remind me of tea")
		}
	})
}

func TestAParkedTurnTakesItsAnswer(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.serve()
		h.say("ada", "2", "blue")
	})
}

const readDraft = `use: read_file {"path":".bashrc"}`

func TestAPendingApprovalRunsItsCall(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say("di", "yes")
		h.say("di", readDraft, "approved later")
	})
}

func TestAStandingApprovalStillHolds(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say("flo", "/new")
		h.say("flo", `use: write_file {"path":".zshrc","content":"unasked"}`)
		h.say("flo", `use: read_file {"path":".zshrc"}`, "unasked")
	})
}

func TestAParkedParentHearsFromItsSubagent(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say("ed", "yes", `"status":"completed"`)
		h.say("ed", readDraft, "by a subagent")
	})
}

func TestAWorkspaceIsReadAndRolledBack(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		h.say("flo", readDraft, "second draft")
		h.say("flo", "/rollback 1")
		h.say("flo", readDraft, "first draft")
	})
}

func TestSearchFindsWhatWasIndexedAndWhatWasNotYet(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		if files, err := h.db.Blobs.List(t.Context(), "main/index/"); len(files) == 0 {
			t.Fatalf("the fixture has no index: %v", err)
		}
		for query, want := range map[string]string{"marmalade": "cellar", "quince": "attic"} {
			hits, err := h.Agent().Recall.Search(t.Context(), conversation.PersonScope(owner), recall.Search{Query: query})
			must(t, err)
			contains(t, fmt.Sprint(hits), want)
		}
	})
}

func TestATokenStillOpensItsAgent(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		got, err := token.Store{Table: h.db.Table}.Verify(t.Context(), parse[string](t, fixture+"token.json"))
		if got.Agent != config.MainAgent || got.Holder != token.Owner() || !got.Allows(token.Chat) || got.Allows(token.Runs) {
			t.Errorf("token = %+v, %v", got, err)
		}
	})
}

func TestPairedAndLinkedAccountsAreTheSamePeople(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		known, err := h.Agent().People().Directory(t.Context())
		must(t, err)
		for account, want := range map[string]string{"telegram:1": owner, "telegram:2": "telegram:2", "slack:U2": "telegram:2", "telegram:3": ""} {
			platform, id, _ := strings.Cut(account, ":")
			if got, _ := known.Identify(people.Place{Platform: platform}, id); got.Person != want {
				t.Errorf("%s is %q, want %q", account, got.Person, want)
			}
		}
	})
}

func TestWhatWaitedIsSentOnce(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		got := h.serve()
		must(t, h.scheduler().Sweep(t.Context()))
		got += h.serve()
		for _, want := range []string{"a reply that waits", "a message that waits"} {
			if n := strings.Count(got, want); n != 1 {
				t.Errorf("%q was sent %d times", want, n)
			}
		}
	})
}

func TestTheLedgerKeepsItsSums(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		ledger := h.Agent().Ledger
		entries, err := ledger.Entries(t.Context(), time.Now().Add(-time.Hour), time.Now())
		must(t, err)
		caps, err := ledger.Describe(t.Context())
		must(t, err)
		contains(t, fmt.Sprint(ledger.Group(entries, "model"), caps), "$0.2362, calls: 34, tokens: 231458 in", "Today: $0.2362 used")
	})
}

// On AWS a signal is bare JSON, where the database wraps it as a record.
func TestTheBodiesOnAWSAreStillUnderstood(t *testing.T) {
	restored(t, fixture, func(t *testing.T, h *home) {
		must(t, h.Host.Work(t.Context(), parse[store.Doorbell](t, fixture+"doorbell.json")))
		contains(t, strings.Join(h.Chat.Texts(), "\n"), "a message that waits")

		queue := inmemory.New()
		_, err := lambdafn.Schedules(scheduler.New(queue.Store, h.Agent().Log))(t.Context(), parse[lambdafn.Scheduled](t, fixture+"alarm.json"))
		must(t, err)
		for _, bell := range queue.TakeDoorbells() {
			must(t, h.Host.Work(t.Context(), bell))
		}
		contains(t, strings.Join(h.Chat.Texts(), "\n"), "a reply that waits")

		event, scope := parse[store.Event](t, fixture+"event.json"), conversation.PersonScope(owner)
		if event.Type != store.TurnCompleted || event.Agent != config.MainAgent || event.Conversation != scope || event.Scope != scope || event.Session == "" {
			t.Errorf("event = %+v", event)
		}
		must(t, h.Host.Event(t.Context(), event))
	})
}
