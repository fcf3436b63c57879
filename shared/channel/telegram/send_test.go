package telegram_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
)

func newBot(t *testing.T) (*telegramtest.Server, *telegram.Client, *telegram.Receiver) {
	t.Helper()
	api := telegramtest.New(t)
	cfg := &config.Config{Env: api.Env(), Trusted: true}
	client, err := telegram.NewClient(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return api, client, telegram.NewReceiver(cfg)
}

func reply(client *telegram.Client, markdown string) channel.Outgoing {
	return channel.Outgoing{To: messaging.Address{Chat: "-5", Thread: "3", Message: "9", Group: true}, Piece: client.Split(markdown)[0]}
}

func send(t *testing.T, client *telegram.Client, message channel.Outgoing) string {
	t.Helper()
	id, err := client.Send(t.Context(), message)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestAnAnswerReplacesItsPreview(t *testing.T) {
	api, client, _ := newBot(t)
	answer := reply(client, "**done**")
	answer.Replace, answer.Buttons = send(t, client, reply(client, "do")), []messaging.Button{{Label: "Again", Command: "/retry"}}
	send(t, client, answer)
	send(t, client, answer)
	want := []telegramtest.Message{{
		ID: 1, Chat: -5, Thread: 3, ReplyTo: 9, Text: "done", Markup: "<b>done</b>", ParseMode: "HTML",
		Earlier: []string{"do"}, Buttons: []telegramtest.Button{{Label: "Again", Data: "/retry"}},
	}}
	if diff := cmp.Diff(want, api.Messages()); diff != "" {
		t.Error(diff)
	}
}

func TestRefusalsThatCanBeMendedAre(t *testing.T) {
	api, client, _ := newBot(t)
	for _, fault := range []telegramtest.Fault{
		{Status: 400, Description: "Bad Request: can't parse entities"},
		{Status: 400, Description: "Bad Request: message thread not found"},
		{Status: 400, MigrateTo: -100},
	} {
		api.Fail("sendMessage", fault)
		send(t, client, reply(client, "**a** < b"))
	}
	got := api.Messages()
	if len(got) != 3 || got[0].Markup != "a < b" || got[0].ParseMode != "" || got[1].ParseMode != "HTML" || got[1].Thread != 0 || got[2].Chat != -100 {
		t.Errorf("messages = %+v, want one in plain text, one outside the topic and one in the new chat", got)
	}
}

func TestErrorsAreClassifiedAndHoldNoToken(t *testing.T) {
	api, client, _ := newBot(t)
	expect := func(want error) error {
		t.Helper()
		_, err := client.Send(t.Context(), reply(client, "a"))
		for _, class := range []error{channel.ErrNotSent, channel.ErrRejected, channel.ErrUnavailable} {
			if err == nil || errors.Is(err, class) != errors.Is(want, class) || strings.Contains(err.Error(), telegramtest.Token) {
				t.Fatalf("Send = %v, want %v and no token", err, want)
			}
		}
		return err
	}
	for fault, want := range map[telegramtest.Fault]error{
		{Status: 403}: channel.ErrRejected, {Status: 401}: channel.ErrNotSent, {Applied: true, Hangup: true}: nil,
		{Status: 502, Description: "/bot" + telegramtest.Token}: channel.ErrUnavailable,
	} {
		api.Fail("sendMessage", fault)
		_ = expect(want)
	}
	api.Fail("sendMessage", telegramtest.Fault{Status: 429, RetryAfter: 7})
	if limit, ok := errors.AsType[*channel.RateLimitError](expect(nil)); !ok || limit.Wait != 7*time.Second {
		t.Errorf("rate limit = %v, want 7s", limit)
	}
	if calls := api.Calls("sendMessage"); calls != 5 {
		t.Errorf("5 sends made %d calls", calls)
	}
}

func TestFilesGoBothWays(t *testing.T) {
	api, client, _ := newBot(t)
	api.Fail("sendPhoto", telegramtest.Fault{Status: 400, Description: "Bad Request: PHOTO_INVALID_DIMENSIONS"})
	send(t, client, channel.Outgoing{To: messaging.Address{Chat: "1"}, File: &channel.File{Name: `a "b".png`, MediaType: "image/png", Data: []byte("png")}})
	if diff := cmp.Diff(&telegramtest.File{Kind: "document", Name: `a "b".png`, Data: []byte("png")}, api.Messages()[0].File); diff != "" {
		t.Error(diff)
	}
	api.AddFile("f", []byte("data"))
	if data, err := client.Fetch(t.Context(), messaging.Address{}, messaging.Attachment{Ref: "f"}); err != nil || string(data) != "data" {
		t.Errorf("Fetch = %q, %v", data, err)
	}
	if _, err := client.Fetch(t.Context(), messaging.Address{}, messaging.Attachment{Ref: "f", Size: 21 << 20}); err == nil || !strings.Contains(err.Error(), "20 MB") {
		t.Errorf("Fetch of a large file = %v, want the limit named", err)
	}
}

func TestPollingTakesOverOnlyWhenToldAndConfirmsOnlyWhatIsStored(t *testing.T) {
	api, client, receiver := newBot(t)
	register := func() {
		if err := client.SetWebhook(t.Context(), "https://deployed.example/hook", "s"); err != nil {
			t.Error(err)
		}
	}
	register()
	api.Push(telegramtest.Text(1, 42, "hi"))
	offers := 0
	poller := telegram.Poller{Client: client, Receiver: receiver, Log: slog.New(slog.DiscardHandler), Accept: func(context.Context, channel.Incoming) error {
		if offers++; offers == 1 {
			return errors.New("the disk is full")
		}
		register()
		return nil
	}}
	for _, want := range []int{0, 2} {
		_, deployed := errors.AsType[*telegram.DeployedError](poller.Run(t.Context()))
		if !deployed || offers != want || api.Calls("deleteWebhook") != want/2 {
			t.Fatalf("deployed %t after %d offers and %d takeovers, want %d offers", deployed, offers, api.Calls("deleteWebhook"), want)
		}
		poller.TakeOver = true
	}
}
