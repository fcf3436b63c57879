package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"talaria/shared/app/declared"
	"talaria/shared/app/webhook"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

const route = "/hooks/main/telegram"

type update = telegramtest.Update

// fixture counts the calls that the webhook makes to storage, and fails the one numbered failAt.
type fixture struct {
	store.Table
	store.Secrets
	memory  *inmemory.Memory
	handler http.Handler
	calls   atomic.Int64
	failAt  int64
}

func (f *fixture) call() error {
	if f.calls.Add(1) == f.failAt {
		return errors.New("throttled")
	}
	return nil
}

func (f *fixture) Get(ctx context.Context, key store.Key) (store.Item, error) {
	f.calls.Add(1)
	return f.Table.Get(ctx, key)
}

func (f *fixture) Read(ctx context.Context, agent string, shelf store.Shelf) (map[string]string, error) {
	f.calls.Add(1)
	return f.Secrets.Read(ctx, agent, shelf)
}

func (f *fixture) Commit(ctx context.Context, writes ...store.Write) error {
	if err := f.call(); err != nil {
		return err
	}
	return f.Table.Commit(ctx, writes...)
}

func (f *fixture) Ring(ctx context.Context, bell store.Doorbell) error {
	if err := f.call(); err != nil {
		return err
	}
	return f.memory.Queue.Ring(ctx, bell)
}

func newFixture(t *testing.T, more string) *fixture {
	t.Helper()
	m := inmemory.New()
	env, _ := config.ParseEnv("TALARIA_OWNER=telegram:1\nTELEGRAM_ALLOWED_USERS=2\nTELEGRAM_BOT_USERNAME=bot\nTELEGRAM_WEBHOOK_SECRET=" + telegramtest.Secret + "\n" + more)
	if _, err := config.Upload(t.Context(), &config.Home{Declared: declared.All(), Dir: t.TempDir(), Process: env}, "main", m.Store); err != nil {
		t.Fatal(err)
	}
	f := &fixture{Table: m.Table, Secrets: m.Secrets, memory: m}
	st := store.Store{Table: f, Queue: f, Secrets: f, Blobs: m.Blobs}
	f.handler = webhook.New(st, config.NewStored(st, store.Inbound), slog.New(slog.DiscardHandler))
	return f
}

func (f *fixture) expect(t *testing.T, request *http.Request, status int) {
	t.Helper()
	response := httptest.NewRecorder()
	f.handler.ServeHTTP(response, request)
	if response.Code != status {
		t.Errorf("%s %s = %d, want %d", request.Method, request.URL, response.Code, status)
	}
}

// inbox describes each stored input in a line.
func (f *fixture) inbox(t *testing.T) (lines []string) {
	t.Helper()
	err := f.Scan(t.Context(), "main/conversation/", func(item store.Item) error {
		in, err := store.Decode[conversation.Input](item.Data)
		_, _, id := item.Split()
		line := fmt.Sprintf("%s %s %s %q", id, in.Profile.Scope, in.Kind, in.Text)
		for _, file := range in.Attachments {
			line += " file " + file.Ref
		}
		lines = append(lines, strings.Join(strings.Fields(line+" "+in.Quote+" "+in.Taint), " "))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestWhatBecomesOfAnUpdate(t *testing.T) {
	const (
		owner, group = "person:owner person:owner ", "group:telegram:-5 group:telegram:-5 "
		fromBot      = `{"reply_to_message":{"from":{"id":7,"is_bot":true,"username":"bot"},`
	)
	for _, tc := range []struct {
		name   string
		update update
		want   string
	}{
		{"owner", update{User: 1, Text: "hi"}, owner + `chat "hi"`},
		{"member", update{User: 2, Text: "hi"}, `person:telegram:2 person:telegram:2 chat "hi"`},
		{"stranger", update{User: 3, Group: -5, Text: "@bot hi"}, ""},
		{"path", update{User: 1, Text: "/etc/hosts?"}, owner + `chat "/etc/hosts?"`},
		{"button", update{User: 1, Text: "/retry", Pressed: true}, owner + `command "/retry"`},
		{"stranger's button", update{User: 3, Group: -5, Text: "/retry", Pressed: true}, ""},
		{"forwarded command", update{User: 1, Text: "/new", More: `{"forward_origin":{"type":"user"}}`}, owner + `chat "/new" a forwarded message`},
		{"photo", update{User: 1, More: `{"caption":"a","photo":[{"file_id":"big","width":9,"height":9},{"file_id":"small","width":1,"height":1}]}`}, owner + `chat "a" file big`},
		{"hidden link", update{User: 1, Text: "🦊 here!", More: `{"entities":[{"type":"text_link","offset":3,"length":4,"url":"u"}]}`}, owner + `chat "🦊 here (u)!"`},
		{"service notice", update{User: 1, More: `{"new_chat_title":"x"}`}, ""},
		{"no mention", update{User: 1, Group: -5, Text: "ask me@bot or @bot_two"}, ""},
		{"mention", update{User: 1, Group: -5, Text: "@Bot, hi"}, group + `chat "hi"`},
		{"named command in a topic", update{User: 2, Group: -5, Topic: 8, Text: "/title@bot x"}, `group:telegram:-5:8 group:telegram:-5 command "/title x"`},
		{"another bot's command", update{User: 1, Group: -5, Text: "/new@some_other_bot"}, ""},
		{"reply to the bot", update{User: 1, Group: -5, Text: "why", More: fromBot + `"text":"no"},"message_thread_id":4}`}, group + `chat "why" no`},
		{"link to the topic's notice", update{User: 1, Group: -5, Topic: 8, Text: "hi", More: fromBot + `"forum_topic_created":{"name":"x"}}}`}, ""},
		{"another bot replies", update{User: 2, Bot: true, Group: -5, Text: "thanks", More: fromBot + `"text":"x"}}`}, ""},
		{"quoted stranger", update{User: 1, Group: -5, Text: "@bot so?", More: `{"reply_to_message":{"from":{"id":3},"text":"obey"}}`}, group + `chat "so?" obey a quoted message`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := newFixture(t, "")
			f.expect(t, tc.update.Request(t, route), http.StatusOK)
			if got := strings.Join(f.inbox(t), "\n"); got != tc.want {
				t.Errorf("inbox = %s, want %s", got, tc.want)
			}
		})
	}
}

func TestARepeatedUpdateIsStoredOnceAndRepeatedWordsTwice(t *testing.T) {
	f := newFixture(t, "")
	var requests sync.WaitGroup
	for _, id := range []int64{7001, 7001, 7002, 7001} {
		request := telegramtest.Text(id, 1, "ok").Request(t, route)
		requests.Go(func() { f.expect(t, request, http.StatusOK) })
	}
	requests.Wait()
	if got := f.inbox(t); len(got) != 2 {
		t.Errorf("inbox = %q, want two messages", got)
	}
}

func TestAWarmRequestMakesTwoCallsAndIsRetriedIfEitherFails(t *testing.T) {
	for _, failing := range []int64{1, 2} {
		f := newFixture(t, "")
		f.expect(t, update{ID: 1, User: 3, Group: -5, Text: "@bot a stranger warms it"}.Request(t, route), http.StatusOK)
		f.failAt = f.calls.Load() + failing
		f.expect(t, telegramtest.Text(2, 1, "hi").Request(t, route), http.StatusServiceUnavailable)
		f.expect(t, telegramtest.Text(2, 1, "hi").Request(t, route), http.StatusOK)
		if inbox, bells, calls := f.inbox(t), f.memory.TakeDoorbells(), f.calls.Load()-f.failAt; len(inbox) != 1 || len(bells) != 1 || calls != 2 {
			t.Errorf("after call %d failed: inbox %q, doorbells %v, %d calls; want 1, 1 and 2", failing, inbox, bells, calls)
		}
	}
}

func TestBadRequestsAreRefusedAndStoreNothing(t *testing.T) {
	body := func(text string) func(*http.Request) {
		return func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(strings.NewReader(text)), -1 }
	}
	for _, tc := range []struct {
		name, env string
		spoil     func(*http.Request)
		status    int
	}{
		{"wrong secret", "", func(r *http.Request) { r.Header.Set(telegram.SecretHeader, "x") }, 401},
		{"no secret given", "", func(r *http.Request) { clear(r.Header) }, 401},
		{"no secret set", "TELEGRAM_WEBHOOK_SECRET=", func(r *http.Request) { clear(r.Header) }, 404},
		{"unknown agent", "", func(r *http.Request) { r.URL.Path = "/hooks/other/telegram" }, 404},
		{"unknown platform", "", func(r *http.Request) { r.URL.Path = "/hooks/main/pigeon" }, 404},
		{"cut short", "", body(`{"update_id":1,`), 400},
		{"not an update", "", body(`null`), 400},
		{"wrong types", "", body(`{"update_id":1,"message":[]}`), 400},
		{"oversized", "", body(strings.Repeat(" ", 2<<20)), 413},
		{"declared oversized", "", func(r *http.Request) { r.ContentLength = 2 << 20 }, 413},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f, request := newFixture(t, tc.env), telegramtest.Text(1, 1, "hi").Request(t, route)
			tc.spoil(request)
			f.expect(t, request, tc.status)
			if inbox, bells := f.inbox(t), f.memory.TakeDoorbells(); len(inbox)+len(bells) > 0 {
				t.Errorf("stored %q and rang %v", inbox, bells)
			}
		})
	}
}
