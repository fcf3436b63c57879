package chat_test

import (
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/chat"
	"talaria/shared/channel/console"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store/embedded"
)

func TestWhatAKilledChatAndItsSubagentsWereDoingIsNotTakenUpByTheNext(t *testing.T) {
	const seat, running, unstarted = "terminal:1", "terminal:1:call-0", "terminal:1:call-1"
	home := &config.Home{Dir: t.TempDir(), Model: "demo"}
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx := t.Context()
		db, err := embedded.Open(filepath.Join(home.Dir, "talaria.db"))
		must(err)
		defer db.Close()
		conversations := &conversation.Store{Agent: config.MainAgent, Store: db.Store}
		input := conversation.Input{ID: "task", Kind: conversation.Chat, Text: "task", Profile: conversation.Profile{
			Kind: conversation.Subagent, Scope: conversation.PersonScope(conversation.OwnerPerson), Yolo: true, Parent: seat,
		}}
		must(conversations.Accept(ctx, unstarted, input))
		for id, turn := range map[string]*conversation.Turn{
			seat:    {Wait: &conversation.Wait{Until: time.Now().Add(time.Hour), Children: []string{running, unstarted}}},
			running: {Input: input},
		} {
			left, err := conversations.Load(ctx, id)
			must(err)
			left.Switch(conversation.NewSession(input.Profile, time.Now()))
			left.Turn = turn
			must(errors.Join(left.Commit(ctx), conversations.Ring(ctx, id)))
		}

		next, err := chat.Open(ctx, chat.Options{
			Database: db, Configs: home, Agent: config.MainAgent, Once: true,
			Screen: &console.Screen{Out: io.Discard, Err: io.Discard}, Log: slog.New(slog.DiscardHandler),
		})
		must(err)
		time.Sleep(time.Minute)
		must(next.Close())
		for _, id := range []string{seat, running, unstarted} {
			if left, err := conversations.Load(ctx, id); err != nil || left.Turn != nil || left.Session.Length+int64(len(left.Inbox)) > 0 {
				t.Errorf("%s went on: %d entries, %v", id, left.Session.Length, err)
			}
		}
	})
}
