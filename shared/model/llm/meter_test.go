package llm

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
)

type meterFunc func(Attempt) (Reservation, error)

func (f meterFunc) Reserve(_ context.Context, a Attempt) (Reservation, error) { return f(a) }

func TestMetering(t *testing.T) {
	const settings = "model: custom:test\nmodel_prices: {\"custom:test\": {input: 2, output: 10}}\nfallback_providers: [anthropic]"
	scenario(t, "every attempt is reserved, and settled without delaying the reply", func(t *testing.T) {
		r := newRig(t, settings, nil, modeltest.Sequence(
			reply{Status: 500}, reply{Text: "half", Cut: true}, reply{Text: "ok", Usage: model.Usage{Input: 9, Output: 1, MicroUSD: 777, Priced: true}}))
		settled, replied := make([]int64, 3), make(chan struct{})
		attempts := 0
		r.options.Meter = meterFunc(func(a Attempt) (Reservation, error) {
			equal(t, "attempt", a, Attempt{For: model.Account{Person: "p"}, Model: "custom:test", Price: model.Price{Input: 2, Output: 10}, Priced: true, Input: 6, MaxOutput: defaultMaxOutput})
			slot := &settled[attempts]
			attempts++
			return Reservation{MaxOutput: 50, Settle: func(_ context.Context, u model.Usage) { <-replied; *slot += u.MicroUSD }}, nil
		})
		worker := New(r.options)
		got, err := worker.Complete(t.Context(), Request{For: model.Account{Person: "p"}, Messages: []model.Message{user("hello")}})
		close(replied)
		worker.Flush()
		equal(t, "error", err, nil)
		equal(t, "settled", settled, []int64{0, 62, 777})
		equal(t, "cost of the call", got.Usage.MicroUSD, 839)
		equal(t, "caps", each(r, capOf), []int{50, 50, 50})
	})
	for name, tc := range map[string]struct {
		err  error
		wait bool
	}{"refusal": {refuse("cap"), false}, "wait": {&WaitError{}, true}, "fault": {io.EOF, true}} {
		scenario(t, "no model is asked after a "+name, func(t *testing.T) {
			r := newRig(t, settings, nil, modeltest.Say("ok"))
			r.options.Meter = meterFunc(func(Attempt) (Reservation, error) { return Reservation{}, tc.err })
			if _, err := r.try(t.Context(), Request{}); err == nil || errors.As(err, new(*WaitError)) != tc.wait || len(r.Requests()) > 0 {
				t.Errorf("error = %#v after %d requests", err, len(r.Requests()))
			}
		})
	}
}

func TestCatalogue(t *testing.T) {
	start := func(t *testing.T, delay time.Duration) (*rig, *int) {
		r, fetches := newRig(t, "model: openrouter:new/model", nil, modeltest.Sequence(reply{Text: "ok", Usage: model.Usage{Input: 10, Output: 1}})), new(0)
		r.serve(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodPost {
				r.ServeHTTP(w, request)
				return
			}
			*fetches++
			time.Sleep(delay)
			_, _ = io.WriteString(w, `{"data":[{"id":7},{"id":"new/model","context_length":65536,"pricing":{"prompt":"0.000003","completion":"0.000015"}}]}`)
		})
		return r, fetches
	}
	scenario(t, "is fetched once a day for all workers, and prices a metered call", func(t *testing.T) {
		r, fetches := start(t, 0)
		r.options.Meter = meterFunc(func(Attempt) (Reservation, error) { return Reservation{}, nil })
		for _, want := range []int{1, 1, 2} {
			equal(t, "cost", r.ask(Request{}).Usage.MicroUSD, 45)
			equal(t, "fetches", *fetches, want)
			time.Sleep(13 * time.Hour)
		}
	})
	scenario(t, "is listed along with the built-in models", func(t *testing.T) {
		r, _ := start(t, 0)
		listed, err := New(r.options).Catalogue(t.Context(), "OpenRouter")
		if err != nil || len(listed) < 2 {
			t.Fatalf("Catalogue = %v, %v", listed, err)
		}
		equal(t, "last model", listed[len(listed)-1], Description{Name: "openrouter:new/model", Window: 65536, Price: &model.Price{Input: 3, Output: 15}})
	})
	scenario(t, "does not delay a call, and then gives the window", func(t *testing.T) {
		r, _ := start(t, 3*time.Second)
		worker, began := New(r.options), time.Now()
		if _, err := worker.Complete(t.Context(), Request{}); err != nil || time.Since(began) > 0 {
			t.Errorf("error %v after %v", err, time.Since(began))
		}
		worker.Flush()
		described, _ := worker.Describe("")
		equal(t, "window", described.Window, 65536)
	})
}
