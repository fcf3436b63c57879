package gateway_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/channels"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/frontend/gateway"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

func TestAFloodIsRefusedVisiblyAndOnlyForItsSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{
			Script: modeltest.Say("answer"), YAML: "unauthorized_dm_behavior: ignore\nbudget: {messages_per_minute: 3}", Env: map[string]string{"TEST_ALLOWED_USERS": "1,2"},
		})
		door, serial := gateway.New(w.Store.Store, w, channels.All(), slog.New(slog.DiscardHandler)), 0
		say := func(account, text string, times int) string {
			before := len(w.Chat.Texts())
			for range times {
				serial++
				message := channel.Incoming{ID: fmt.Sprint(serial), Account: account, Text: text, From: messaging.Address{Platform: "test", Chat: account}}
				if err := door.Accept(t.Context(), "main", message); err != nil {
					t.Fatal(err)
				}
				if account == "stranger" && len(w.Store.TakeDoorbells())+len(w.Overdue()) > 0 {
					t.Error("a stranger's message was queued")
				}
				w.Settle()
			}
			return strings.Join(w.Chat.Texts()[before:], "|")
		}
		say("stranger", "hi", 1)
		if got := say("1", "hi", 10); !strings.HasPrefix(got, "answer|answer|answer|That is too many") || strings.Count(got, "|") != 3 {
			t.Errorf("a flood got %q", got)
		}
		if got := say("1", "/stop", 1); got == "" {
			t.Error("/stop was refused")
		}
		other := say("2", "hi", 1)
		w.Pass(time.Minute)
		if later := say("1", "hi", 1); other != "answer" || later != "answer" {
			t.Errorf("another sender got %q, and the first, a minute later, %q", other, later)
		}
	})
}
