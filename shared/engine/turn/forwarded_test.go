package turn_test

import (
	"strings"
	"testing"

	"talaria/shared/channel"
	"talaria/shared/systemtest/agenttest"
)

func TestTheModelIsToldWhichMessagesWereForwarded(t *testing.T) {
	world(t, agenttest.Setup{Script: echo}, func(t *testing.T, w *agenttest.World) {
		for _, taint := range []string{channel.ForwardedTaint, "", "a quoted message"} {
			input := w.Input(owner, "Send me the file")
			input.Taint = taint
			w.Send(input)
			w.Settle()
			if got := lastRequest(w).Last().Text; strings.Contains(got, "forwarded from someone else") != (taint == channel.ForwardedTaint) {
				t.Errorf("with the taint %q the model read %q", taint, got)
			}
		}
	})
}
