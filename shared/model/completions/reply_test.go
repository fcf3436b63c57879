package completions_test

import (
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/completions"
	"talaria/shared/model/modeltest"
)

func TestTheEdgesOfAnAnswer(t *testing.T) {
	events := func(data ...string) string { return modeltest.Events(append(data, "[DONE]")...) }
	delta := func(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
	call := func(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
	finish := func(reason string) string { return `{"choices":[{"finish_reason":"` + reason + `"}]}` }
	hello := delta(`"content":"Hi"`)
	modeltest.CheckEdges(t, completions.Complete, []modeltest.Edge{
		{Name: "null content and no finish reason", Body: events(delta(`"content":null`), hello), Text: "Hi"},
		{Name: "only the end marker is missing", Body: modeltest.Events(hello, finish("stop")), Text: "Hi"},
		{Name: "it breaks off", Body: modeltest.Events(hello), Err: "broke off"},
		{Name: "content in parts", Body: events(delta(`"content":[{"type":"text","text":"Hi"}]`)), Text: "Hi"},
		{Name: "two calls at one index", Calls: []model.Call{{ID: "a", Name: "look", Arguments: `{"n":1}`}, {ID: "b", Name: "look", Arguments: `{"n":2}`}}, Body: events(
			call(`"id":"a","function":{"name":"look","arguments":"{\"n\":1}"}`), call(`"id":"b","function":{"name":"look","arguments":"{\"n\":2}"}`))},
		{Name: "each delta repeats the name", Calls: []model.Call{{ID: "a", Name: "look", Arguments: `{"n":1}`}}, Body: events(
			call(`"id":"a","function":{"name":"look","arguments":"{\"n\""}`), call(`"function":{"name":"look","arguments":":1}"}`))},
		{Name: "arguments as an object", Body: events(call(`"function":{"name":"look","arguments":{"n":1}}`)), Calls: []model.Call{{Name: "look", Arguments: `{"n":1}`}}},
		{Name: "reasoning is kept", Body: events(delta(`"reasoning_content":"hm"`), hello), Text: "Hi", Replays: true},
		{Name: "reasoning that was cut is not", Body: events(delta(`"reasoning_content":"hm"`), finish("length")), Stop: model.OutOfTokens},
		{Name: "a filter in capitals", Body: events(finish("SAFETY")), Stop: model.Filtered},
		{Name: "a failure as the finish reason", Body: events(hello, finish("error")), Err: "failed while answering"},
		{Name: "cached and reasoning tokens", Text: "Hi", Usage: model.Usage{Input: 10, CacheRead: 90, Output: 30}, Body: events(
			hello, `{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":130,"prompt_tokens_details":{"cached_tokens":90}}}`)},
		{Name: "no stream", Body: `{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`, Text: "Hi"},
		{Name: "a web page", Body: "<html>", Err: "not from a model API"},
	})
}
