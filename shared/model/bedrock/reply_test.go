package bedrock_test

import (
	"strconv"
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/bedrock"
	"talaria/shared/model/modeltest"
)

func TestTheEdgesOfAnAnswer(t *testing.T) {
	const (
		hello = `contentBlockDelta {"contentBlockIndex":1,"delta":{"text":"Hi"}}`
		think = `contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"hm"}}}`
		sign  = `contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"c2ln"}}}`
		call  = `contentBlockStart {"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"t1","name":"look"}}}`
	)
	events := func(events ...string) string { return modeltest.ConverseEvents(t, events...) }
	stop := func(reason string) string { return `messageStop {"stopReason":"` + reason + `"}` }
	input := func(piece string) string {
		return `contentBlockDelta {"contentBlockIndex":2,"delta":{"toolUse":{"input":` + strconv.Quote(piece) + `}}}`
	}
	modeltest.CheckEdges(t, bedrock.New(dummyKeys).Complete, []modeltest.Edge{
		{Name: "an event of a new kind", Body: events(hello, `newKind {}`, stop("end_turn")), Text: "Hi"},
		{Name: "it breaks off", Body: events(hello), Err: "broke off"},
		{Name: "it breaks off inside a frame", Body: events(hello, stop("end_turn"))[:len(events(hello))+20], Err: "broke off"},
		{Name: "arguments in pieces", Body: events(call, input(`{"n"`), input(`:1}`), stop("tool_use")), Calls: []model.Call{{ID: "t1", Name: "look", Arguments: `{"n":1}`}}},
		{Name: "unsigned reasoning is dropped", Body: events(think, hello, stop("end_turn")), Text: "Hi"},
		{Name: "signed reasoning is kept", Body: events(think, sign, hello, stop("end_turn")), Text: "Hi", Replays: true},
		{Name: "the window is full", Body: events(hello, stop("model_context_window_exceeded")), Text: "Hi", Stop: model.OutOfTokens},
		{Name: "a guardrail", Body: events(stop("guardrail_intervened")), Stop: model.Filtered},
		{Name: "usage comes after the stop", Usage: model.Usage{Input: 10, CacheRead: 90, Output: 5}, Body: events(
			stop("end_turn"), `metadata {"usage":{"inputTokens":10,"outputTokens":5,"cacheReadInputTokens":90}}`)},
	})
}
