package llm

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/shared/config"
	"talaria/shared/model/modeltest"
)

func pooled(t *testing.T, strategy string, script modeltest.Script) *rig {
	settings := "model: openai\ncredential_pool_strategies: {openai: " + strategy + "}"
	return newRig(t, settings, config.Env{"OPENAI_API_KEY": "a, b", "OPENAI_API_KEY_2": "c"}, script)
}

func TestStrategiesHoldAcrossWorkers(t *testing.T) {
	for strategy, want := range map[string]string{"least_used": "abcab", "Round_Robin": "abcab", "fill_first": "aaaaa"} {
		scenario(t, strategy, func(t *testing.T) {
			r := pooled(t, strategy, modeltest.Say("ok"))
			for range want {
				r.ask(Request{})
			}
			equal(t, "keys", strings.Join(each(r, keyOf), ""), want)
		})
	}
	scenario(t, "random", func(t *testing.T) {
		r := pooled(t, "random", modeltest.Say("ok"))
		for range 60 {
			r.ask(Request{})
		}
		equal(t, "keys", slices.Compact(slices.Sorted(slices.Values(each(r, keyOf)))), []string{"a", "b", "c"})
	})
}

func TestCoolDownsAreSharedAndEnd(t *testing.T) {
	for _, tc := range []struct {
		name    string
		refusal reply
		rest    time.Duration
	}{
		{"a rate limit", reply{Status: 429}, time.Hour},
		{"a named time", reply{Status: 429, RetryAfter: "90"}, 90 * time.Second},
		{"a bad key", reply{Status: 401}, 24 * time.Hour},
		{"no credit", reply{Status: 402}, 24 * time.Hour},
	} {
		scenario(t, tc.name, func(t *testing.T) {
			r := pooled(t, "fill_first", modeltest.Sequence(tc.refusal, reply{Text: "ok"}))
			r.ask(Request{})
			time.Sleep(tc.rest - time.Second)
			r.ask(Request{})
			time.Sleep(time.Second)
			r.ask(Request{})
			equal(t, "keys", each(r, keyOf), []string{"a", "b", "b", "a"})
		})
	}
}

func TestAPoolWithNoKeyLeft(t *testing.T) {
	scenario(t, "waits for the first to return", func(t *testing.T) {
		r := pooled(t, "fill_first", modeltest.Sequence(reply{Status: 401}, reply{Status: 429}, reply{Status: 429, RetryAfter: "60"}))
		_, err := r.try(t.Context(), Request{})
		if wait, ok := errors.AsType[*WaitError](err); !ok || time.Until(wait.Until) != time.Minute {
			t.Errorf("error = %#v, want a wait of a minute", err)
		}
	})
	scenario(t, "refuses until it is reset", func(t *testing.T) {
		broke := reply{Status: 402}
		r := pooled(t, "fill_first", modeltest.Sequence(broke, broke, broke, reply{Text: "ok"}))
		r.wantRefusal(Request{}, "out of credit")
		r.wantRefusal(Request{}, "talaria model reset")
		if count, err := New(r.options).ResetKeys(t.Context()); count != 3 || err != nil {
			t.Errorf("ResetKeys = %d, %v", count, err)
		}
		r.ask(Request{})
	})
}

func TestALoneKeyIsNeverBenchedAndNeedsNoTable(t *testing.T) {
	scenario(t, "rate limit", func(t *testing.T) {
		r := local(t, reply{Status: 429}, reply{Status: 401}, reply{Text: "ok"})
		r.options.Table = nil
		r.wantRefusal(Request{}, "refused the key")
		r.ask(Request{})
	})
}
