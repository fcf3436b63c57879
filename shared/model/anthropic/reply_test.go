package anthropic_test

import (
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/anthropic"
	"talaria/shared/model/modeltest"
)

func TestTheEdgesOfAnAnswer(t *testing.T) {
	const (
		hello = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}`
		call  = `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t1","name":"look","input":{}}}`
		think = `{"type":"content_block_start","index":2,"content_block":{"type":"thinking","thinking":""}}`
		end   = `{"type":"message_stop"}`
	)
	events := modeltest.Events
	stop := func(reason string) string { return `{"type":"message_delta","delta":{"stop_reason":"` + reason + `"}}` }
	modeltest.CheckEdges(t, anthropic.Complete, []modeltest.Edge{
		{Name: "a delta with no start, among pings", Body: events(`{"type":"ping"}`, hello, `{"type":"new_kind"}`, end), Text: "Hi"},
		{Name: "only the end marker is missing", Body: events(hello, stop("end_turn")), Text: "Hi"},
		{Name: "it breaks off", Body: events(hello), Err: "broke off"},
		{Name: "an error in the stream", Body: events(hello, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), Err: "Overloaded"},
		{Name: "a call with no arguments", Body: events(call, stop("tool_use"), end), Calls: []model.Call{{ID: "t1", Name: "look", Arguments: "{}"}}},
		{Name: "a call cut before its arguments", Body: events(call, stop("max_tokens"), end), Calls: []model.Call{{ID: "t1", Name: "look"}}, Stop: model.OutOfTokens},
		{Name: "unsigned thinking is dropped", Body: events(think, hello, end), Text: "Hi"},
		{Name: "signed thinking is kept", Body: events(think, `{"type":"content_block_delta","index":2,"delta":{"signature":"c2ln"}}`, hello, end), Text: "Hi", Replays: true},
		{Name: "a refusal", Body: events(stop("refusal"), end), Stop: model.Filtered},
		{Name: "usage is a running total", Text: "Hi", Usage: model.Usage{Input: 5, CacheRead: 90, Output: 7}, Body: events(
			`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":90,"output_tokens":1}}}`,
			hello, `{"type":"message_delta","delta":{},"usage":{"output_tokens":7}}`, end)},
		{Name: "no stream", Body: `{"content":[{"type":"text","text":"Hi"}]}`, Text: "Hi"},
		{Name: "other JSON", Body: `{"hello":1}`, Err: "not from a model API"},
	})
}
