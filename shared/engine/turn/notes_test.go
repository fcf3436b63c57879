package turn_test

import (
	"strings"
	"testing"

	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

func TestAnAnswerThatAFilterEndedSaysSo(t *testing.T) {
	script := modeltest.Sequence(modeltest.Reply{Raw: `{"choices":[{"message":{"content":"In 19"},"finish_reason":"sensitive"}]}`})
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		contains(t, "reply", w.Ask("When?"), "In 19", "content filter")
	})
}

func TestAModelWithoutToolsSaysOnceWhatItCannotDo(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) > 0 {
			return modeltest.Reply{Status: 400, Error: "test does not support tools"}
		}
		return echo(r)
	}
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		contains(t, "first reply", w.Ask("one"), "re: one", "does not take tools")
		if second := w.Ask("two"); !strings.HasSuffix(second, "re: two") {
			t.Errorf("second reply = %q, want the answer alone", second)
		}
	})
}
