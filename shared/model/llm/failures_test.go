package llm

import (
	"context"
	"errors"
	"testing"
	"time"

	"talaria/shared/model/modeltest"
)

func TestOverflowsAreToldFromLookalikes(t *testing.T) {
	for message, window := range map[string]int{
		"prompt has 9100 tokens, limit 8192":                                                           8192,
		"prompt is too long: 210000 tokens > 200000 maximum":                                           200000,
		"This model's maximum context length is 128,000 tokens. However, your messages had 130,000":    128000,
		"request (8222 tokens) exceeds the available context size (4096 tokens)":                       4096,
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).":      1048576,
		"input length and `max_tokens` exceed context limit: 199900 + 8000 > 200000, decrease one":     200000,
		"Your input exceeds the context window of this model. Please adjust your input and try again.": 0,
		"Input is too long for requested model.":                                                       0,
	} {
		scenario(t, message, func(t *testing.T) {
			_, err := local(t, reply{Status: 400, Error: message}).try(t.Context(), Request{})
			if overflow, ok := errors.AsType[*OverflowError](err); !ok || overflow.Window != window {
				t.Errorf("error = %#v, want an overflow with window %d", err, window)
			}
		})
	}
}

func TestRefusalsThatOneRetryCures(t *testing.T) {
	for _, tc := range []struct {
		name    string
		refusal reply
		cap     int
		wait    time.Duration
	}{
		{"an output cap", reply{Status: 400, Error: "max_tokens may be at most 4096"}, 4096, 0},
		{"a cap called a token limit", reply{Status: 400, Error: "max_tokens exceeds the token limit of 1024"}, 1024, 0},
		{"a timeout", reply{Status: 408, Error: "the request took too long"}, 8000, 0},
		{"a cap in a range", reply{Status: 400, Error: "Invalid max_tokens value, the valid range of max_tokens is [1, 2048]"}, 2048, 0},
		{"a cap after a dated name", reply{Status: 400, Error: "max_tokens: 8000 > 4096, the maximum for model-2024-0620"}, 4096, 0},
		{"no room for the cap", reply{Status: 400, Error: "maximum context length is 8192 tokens. You requested 9192 (1192 in the messages, 8000 in the completion)"}, 6300, 0},
		{"a low balance", reply{Status: 402, Error: "You requested up to 8000 tokens, but can only afford 900."}, 900, 0},
		{"throttling that speaks of tokens", reply{Status: 400, Error: "too many tokens, slow down"}, 8000, time.Second},
		{"Retry-After", reply{Status: 429, RetryAfter: "7"}, 8000, 7 * time.Second},
		{"a wait in words", reply{Status: 429, Error: "Please try again in 3s."}, 8000, 3 * time.Second},
		{"an error in an array", reply{Status: 429, Raw: `[{"error":{"code":429,"details":[{"retryDelay":"5s"}]}}]`}, 8000, 5 * time.Second},
		{"a 429 inside a 200", reply{Raw: "data: {\"error\":{\"code\":429}}\n\n"}, 8000, time.Second},
		{"an overloaded server", reply{Status: 529, Raw: "<html>"}, 8000, 0},
		{"an unknown option", reply{Status: 422, Error: "stream_options: extra inputs are not permitted"}, 8000, 0},
	} {
		scenario(t, tc.name, func(t *testing.T) {
			r, began := local(t, tc.refusal, reply{Text: "ok"}), time.Now()
			equal(t, "answer", r.ask(Request{MaxOutput: 8000}).Message.Text, "ok")
			equal(t, "output caps", each(r, capOf), []int{8000, tc.cap})
			equal(t, "wait", time.Since(began).Truncate(time.Second), tc.wait)
		})
	}
}

func TestLastingFailuresNameTheRemedy(t *testing.T) {
	for _, tc := range []struct {
		refusal  reply
		phrase   string
		requests int
	}{
		{reply{Status: 429, Code: "insufficient_quota"}, "out of credit", 1},
		{reply{Status: 400, Error: "Your credit balance is too low"}, "out of credit", 1},
		{reply{Status: 402, Error: "can only afford 900"}, "out of credit", 2},
		{reply{Status: 401, Error: "Incorrect key openai-key"}, "Incorrect key [key]). Check OPENAI_API_KEY", 1},
		{reply{Status: 404}, "/model", 1},
		{reply{Status: 403, Error: "input was flagged"}, "content rules", 1},
		{reply{Status: 500}, "/retry", 4},
		{reply{Status: 429}, "still limiting", 4},
	} {
		scenario(t, tc.phrase, func(t *testing.T) {
			r := local(t, tc.refusal)
			r.wantRefusal(Request{}, tc.phrase)
			// Other providers' keys are set, but no fallback is.
			for _, name := range each(r, modelOf) {
				equal(t, "model", name, "test")
			}
			equal(t, "requests", len(r.Requests()), tc.requests)
		})
	}
}

func TestLongWaitsAreLeftToTheCaller(t *testing.T) {
	for retryAfter, deadline := range map[time.Duration]time.Duration{time.Minute: time.Hour, 7 * time.Second: 5 * time.Second} {
		scenario(t, retryAfter.String(), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			r := local(t, reply{Status: 429, RetryAfter: time.Now().Add(retryAfter).UTC().Format("Mon, 02 Jan 2006 15:04:05 GMT")})
			_, err := r.try(ctx, Request{})
			if wait, ok := errors.AsType[*WaitError](err); !ok || time.Until(wait.Until) != retryAfter {
				t.Errorf("error = %#v, want a wait of %v", err, retryAfter)
			}
		})
	}
}

func TestFallbacks(t *testing.T) {
	const settings = `
model: custom:main
fallback_providers: [{provider: xai}, {provider: anthropic, model: spare}]
auxiliary: {title: {model: small}, vision: {provider: auto}}`
	script := func(r modeltest.Request) reply {
		if r.Model == "main" {
			return reply{Status: 429, Code: "insufficient_quota"}
		}
		return reply{Text: "ok"}
	}
	scenario(t, "a turn stays on the model that answered, and the next starts over", func(t *testing.T) {
		r := newRig(t, settings, nil, script)
		first := r.ask(Request{})
		equal(t, "model", first.Model, "anthropic:spare")
		r.ask(Request{Fallback: first.Fallback})
		r.ask(Request{})
		equal(t, "models", each(r, modelOf), []string{"main", "spare", "spare", "main", "spare"})
	})
	scenario(t, "a side task has its own model, or else the main one", func(t *testing.T) {
		r := newRig(t, settings, nil, modeltest.Say("ok"))
		for _, task := range []string{"title", "vision", "other"} {
			r.ask(Request{Task: task})
		}
		equal(t, "models", each(r, modelOf), []string{"small", "main", "main"})
	})
	scenario(t, "endless output is ended", func(t *testing.T) {
		began := time.Now()
		newRig(t, settings, nil, modeltest.Sequence(reply{Text: "a b c d e f", Pace: 3 * time.Minute})).wantRefusal(Request{}, "did not answer")
		equal(t, "time taken", time.Since(began), MaxDuration)
	})
}
