package deliver_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/scheduler"
	"talaria/shared/channel"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

// outage fails every send for so long, and counts the tries.
func outage(w *agenttest.World, length time.Duration, err error) (tries *int) {
	end, tries := time.Now().Add(length), new(0)
	w.Chat.Fault = func(channel.Outgoing) (bool, error) {
		if *tries++; time.Now().Before(end) {
			return false, err
		}
		return true, nil
	}
	return tries
}

func TestDroppedConnectionsAreOutlastedWithFewTries(t *testing.T) {
	for length, maxTries := range map[time.Duration]int{3 * time.Second: 3, 10 * time.Minute: 7, 20 * time.Hour: 14} {
		synctest.Test(t, func(t *testing.T) {
			w := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("hi")})
			tries := outage(w, length, errDropped)
			w.Ask("go")
			w.Pass(length + min(3*length, 4*time.Hour))
			if got := shown(w); !slices.Equal(got, []string{"again: hi"}) || *tries > maxTries {
				t.Errorf("after %s of drops and %d tries the chat shows %q", length, *tries, got)
			}
		})
	}
}

func TestWhatWaitsForAPlatformGoesOutAtOnceWhenSomeoneAsks(t *testing.T) {
	for name, ask := range map[string]func(*testing.T, *agenttest.World){
		"a message": func(_ *testing.T, w *agenttest.World) { w.Ask("hello?") },
		"/resend":   func(_ *testing.T, w *agenttest.World) { w.Ask("/resend") },
		"a redrive or a restart": func(t *testing.T, w *agenttest.World) {
			if err := scheduler.New(w.Store.Store, slog.New(slog.DiscardHandler)).Redrive(t.Context()); err != nil {
				t.Fatal(err)
			}
			w.Settle()
		},
	} {
		for fault, want := range map[error]bool{channel.ErrUnavailable: true, errDropped: true, &channel.RateLimitError{Wait: time.Hour}: false} {
			t.Run(name+" after "+fault.Error(), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := agenttest.New(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Text: "first"}, modeltest.Reply{Text: "second"})})
					outage(w, 90*time.Second, fault)
					w.Ask("go")
					w.Pass(91 * time.Second)
					asked := time.Now()
					ask(t, w)
					got := shown(w)
					if sent := len(got) > 0 && got[0] == "again: first"; sent != want || time.Since(asked) > time.Second {
						t.Errorf("%s later the chat shows %q", time.Since(asked), got)
					}
				})
			})
		}
	}
}

func TestAReplyThatAloneIsAlwaysDroppedDoesNotSilenceTheChat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Text: "poison"}, modeltest.Reply{Text: "fine"})})
		w.Chat.Fault = func(message channel.Outgoing) (bool, error) {
			if message.Piece.Plain == "poison" {
				return false, errDropped
			}
			return true, nil
		}
		w.Ask("one")
		w.Pass(15 * time.Minute)
		if got := w.Ask("two"); got != "fine" {
			t.Errorf("the next reply = %q", got)
		}
		if got := w.Ask("/status"); !strings.Contains(got, "Not delivered") || len(w.Overdue()) > 0 {
			t.Errorf("/status = %q with %v due, want the first reply given up on", got, w.Overdue())
		}
	})
}
