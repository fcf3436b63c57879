package llm

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
)

type starter = func(...reply) *rig

func TestTextStreamsAndCallsArrive(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		calls := []model.Call{{ID: "a", Name: "weather", Arguments: `{"city":"Oslo"}`}, {ID: "b", Name: "weather", Arguments: `{"city":"北京"}`}}
		r, request := start(reply{Text: "One moment.", Calls: calls}), withTools(user("hi"))
		var previews []string
		request.OnText = func(soFar string) { previews = append(previews, soFar) }
		equal(t, "calls", r.ask(request).Message.Calls, calls)
		equal(t, "previews", previews, []string{"One", "One moment."})
		equal(t, "system prompt", r.last().System, "Be brief.\n\nMemory.")
		equal(t, "tools", r.last().Tools, request.Tools)
	})
}

func TestAnEmojiThatComesInTwoDeltasIsWhole(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		const text = "Sunny😀 🎉🎉"
		calls := []model.Call{{ID: "a", Name: "weather", Arguments: `{"city":"Oslo 🌧"}`}}
		r, request := start(reply{Text: text, Calls: calls}), withTools(user("hi"))
		var preview string
		request.OnText = func(soFar string) { preview = soFar }
		got := r.ask(request).Message
		equal(t, "text and preview", []string{got.Text, preview}, []string{text, text})
		equal(t, "calls", got.Calls, calls)
	})
}

func TestUnpairedAndEmptyMessagesAreRepaired(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r := start(reply{Text: "ok"})
		r.ask(withTools(user("go"), calling("c1", "c2"), result("c1", ""), result("c9", "stray"), user("hello?"), model.Message{Role: model.Assistant}, user("bad \xff")))
		var got []string
		for _, m := range r.last().Messages {
			got = append(got, m.CallID+":"+m.Text)
		}
		equal(t, "history", got, []string{":go", ":", "c1:" + emptyResult, "c2:" + lostResult, ":hello?\n\nbad \uFFFD"})
	})
}

func TestReusedCallIDsKeepTheirOwnResultsOnEveryReplay(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r := start(reply{Text: "ok"})
		history := []model.Message{
			user("go"), calling("fn:0"), result("fn:0", "1"), calling("fn:0"), result("fn:0", "2"),
			calling("fn:0", "fn:0"), result("fn:0", "3"), result("fn:0", "4"),
		}
		r.ask(withTools(history[:5]...))
		r.ask(withTools(history...))
		sent := r.last().Messages
		equal(t, "earlier messages", sent[:5], r.Requests()[0].Messages)
		equal(t, "the last round", sent[6:], []model.Message{result(sent[5].Calls[0].ID, "3"), result(sent[5].Calls[1].ID, "4")})
		equal(t, "the caller's history", history[1].Calls[0].ID, "fn:0")
	})
}

func TestReasoningGoesBackOnlyToItsModel(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r := start(reply{Signature: "sigA==", Calls: calling("c1").Calls}, reply{Text: "ok"}, reply{Text: "ok"},
			reply{Status: 400, Code: "ValidationException", Error: "Invalid signature in thinking block"}, reply{Text: "ok"})
		next := withTools(user("hi"), stored(t, r.ask(withTools(user("hi"))).Message), result("c1", "sun"))
		r.ask(next)
		equal(t, "signatures on another worker", r.last().Signatures, []string{"sigA=="})

		other := next
		other.Model = "another-model"
		r.ask(other)
		equal(t, "signatures sent to another model", r.last().Signatures, nil)

		equal(t, "DropReplay after a bad signature", r.ask(next).DropReplay, true)
		equal(t, "signatures in the retry", r.last().Signatures, nil)
	})
}

func TestEmptyAnswersAreRetriedTwice(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r := start(reply{Signature: "only-thought"})
		r.wantRefusal(withTools(user("hi"), calling("c1"), result("c1", "sun")), "No answer came")
		equal(t, "messages in each request", each(r, func(r modeltest.Request) int { return len(r.Messages) }), []int{3, 3, 3})
	})
}

func TestBrokenArgumentsAreNeverGuessed(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		const half = `{"path":"list.txt","content":"eggs, mi`
		for _, tc := range []struct {
			arguments        string
			outOfTokens, cut bool
			problem          string
		}{
			{half, true, false, "smaller pieces"},
			{half, false, true, "smaller pieces"},
			{"", true, false, "smaller pieces"},
			{"", false, true, "smaller pieces"},
			{`{"query": tide times}`, false, false, "not a valid JSON"},
			{`[1]`, false, false, "not a valid JSON"},
			{"", false, false, ""},
		} {
			scripted := modeltest.Call("weather", tc.arguments)
			scripted.OutOfTokens, scripted.Cut = tc.outOfTokens, tc.cut
			r := start(scripted)
			answer := r.ask(withTools(user("hi"))).Message
			if call := answer.Calls[0]; call.Arguments != "{}" || !strings.Contains(call.Problem, tc.problem) || (call.Problem == "") != (tc.problem == "") {
				t.Errorf("%+v gave %+v", tc, call)
			}
			r.ask(withTools(user("hi"), answer))
		}
	})
}

func TestACutAnswerIsRetriedAndACappedOneMarked(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		var previews []string
		got := start(reply{Text: "Total is", Cut: true}, reply{Text: "Nine", OutOfTokens: true}).
			ask(Request{OnText: func(soFar string) { previews = append(previews, soFar) }})
		equal(t, "previews", previews, []string{"Total", "Total is", "", "Nine"})
		equal(t, "CutOff", got.CutOff, true)
	})
}

func TestKeepAlivesAreNotProgress(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		began := time.Now()
		equal(t, "answer", start(reply{KeepAlive: true}, reply{Text: "ok"}).ask(Request{}).Message.Text, "ok")
		equal(t, "time taken", time.Since(began).Truncate(time.Second), defaultStall)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := start(reply{KeepAlive: true}).try(ctx, Request{}); !errors.As(err, new(*RefusedError)) || ctx.Err() != nil {
			t.Errorf("error = %v with the worker's context at %v, want a refusal before its deadline", err, ctx.Err())
		}
	})
}

func TestCancellingEndsACallAtOnce(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		for _, slow := range []reply{{Delay: time.Hour}, {Text: "a b c", Pace: time.Minute}, {Status: 429, RetryAfter: "9"}} {
			ctx, cancel := context.WithCancel(t.Context())
			began := time.Now()
			time.AfterFunc(time.Second, cancel)
			if _, err := start(slow).try(ctx, Request{}); !errors.Is(err, context.Canceled) || time.Since(began) != time.Second {
				t.Errorf("%+v: error = %v after %v", slow, err, time.Since(began))
			}
		}
	})
}

func picture(t *testing.T, width, height int) []model.Image {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return []model.Image{{MediaType: "image/wrong", Data: data.Bytes()}}
}

func TestImagesAreCheckedShrunkAndDroppedIfRefused(t *testing.T) {
	tall, small := picture(t, 300, 9000), picture(t, 2, 3)
	inEveryDialect(t, func(t *testing.T, start starter) {
		asked, shot := user("look"), result("c1", "a screenshot")
		asked.Images, shot.Images = append(slices.Clone(tall), model.Image{Data: []byte("not an image")}), small
		request := withTools(asked, calling("c1"), shot, user("never mind, what is 2+2?"))
		r := start(reply{Status: 400, Code: "ValidationException", Error: "Could not process image"}, reply{Text: "4"})
		equal(t, "DropImages", r.ask(request).DropImages, true)
		equal(t, "heights in each request", each(r, func(r modeltest.Request) (heights []int) {
			for _, m := range r.Messages {
				for _, sent := range m.Images {
					size, _, _ := image.DecodeConfig(bytes.NewReader(sent.Data))
					heights = append(heights, size.Height)
				}
			}
			return heights
		}), [][]int{{maxImageEdge, 3}, nil})
		equal(t, "notes", r.last().Messages[0].Text, "look\n\n"+unreadableImageNote+"\n\n"+refusedImageNote)
	})
}

func TestRequestsAreCacheableAndCachedTokensPricedApart(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r := start(reply{Text: "ok", Usage: model.Usage{Input: 100, CacheRead: 10000, CacheWrite: 1000, Output: 10}})
		request := withTools(user("a"), calling("c1"), result("c1", "sun"), model.Message{Role: model.Assistant, Text: "Sunny."}, user("b"))
		request.CacheKey = strings.Repeat("session", 20)
		usage := r.ask(request).Usage
		dialect := r.last().Dialect
		cost := map[string]int64{"chat": 4800, "anthropic": 4800, "bedrock": 5280, "responses": 4820}[dialect]
		equal(t, "usage", usage, model.Usage{Input: 100, CacheRead: 10000, CacheWrite: 1000, Output: 10, MicroUSD: cost, Priced: true})
		r.ask(request)
		equal(t, "a fresh worker's request", string(r.last().Body), string(r.Requests()[0].Body))

		marks := map[string]int{"chat": 4, "anthropic": 4, "bedrock": 4}[dialect]
		equal(t, "cache marks", r.last().CacheMarks, marks)
		r.options.Config.PromptCaching.CacheTTL = "1h"
		r.ask(request)
		equal(t, "marks of an hour", bytes.Count(r.last().Body, []byte(`"ttl":"1h"`)), marks)
		r.options.Config.PromptCaching.CacheTTL = "off"
		r.ask(request)
		equal(t, "marks when off", r.last().CacheMarks, 0)
	})
}

func TestForbiddingTools(t *testing.T) {
	inEveryDialect(t, func(t *testing.T, start starter) {
		r, request := start(reply{Text: "ok"}), withTools(user("hi"), calling("c1"), result("c1", "sun"))
		request.ForbidTools = true
		r.ask(request)
		if sent := r.last(); (len(sent.Tools) > 0 && !sent.ForbidTools) || !strings.Contains(sent.Last().Text, "sun") {
			t.Errorf("the model may still call tools, or lost a result: %s", sent.Body)
		}
	})
}
