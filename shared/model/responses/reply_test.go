package responses_test

import (
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/model/responses"
)

func TestTheEdgesOfAnAnswer(t *testing.T) {
	const (
		hello  = `{"type":"response.output_text.delta","output_index":1,"delta":"Hi"}`
		call   = `{"type":"function_call","call_id":"c1","name":"look","arguments":"{}"}`
		secret = `{"type":"reasoning","id":"r1","encrypted_content":"abc"}`
	)
	events := modeltest.Events
	end := func(status, more string) string {
		return `{"type":"response.` + status + `","response":{"status":"` + status + `"` + more + `}}`
	}
	look := []model.Call{{ID: "c1", Name: "look", Arguments: "{}"}}
	modeltest.CheckEdges(t, responses.Complete, []modeltest.Edge{
		{Name: "the end leaves out the output", Body: events(hello, end("completed", "")), Text: "Hi", Replays: true},
		{Name: "the end's output wins", Body: events(hello, end("completed", `,"output":[`+call+`]`)), Calls: look, Replays: true},
		{Name: "it breaks off", Body: events(hello), Err: "broke off"},
		{Name: "reasoning that nothing follows", Body: events(end("incomplete", `,"output":[`+secret+`]`)), Stop: model.OutOfTokens},
		{Name: "a filter", Body: events(end("incomplete", `,"incomplete_details":{"reason":"content_filter"}`)), Stop: model.Filtered},
		{Name: "a failure with a reason", Body: events(end("failed", `,"error":{"code":"server_error","message":"It broke"}`)), Err: "It broke"},
		{Name: "a failure with none", Body: events(end("failed", "")), Err: "failed while answering"},
		{Name: "a refusal is the text", Body: `{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No"}]}]}`, Text: "No", Replays: true},
		{Name: "cached tokens", Usage: model.Usage{Input: 10, CacheRead: 90, Output: 5}, Body: events(
			end("completed", `,"usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":90}}`))},
		{Name: "other JSON", Body: `{"hello":1}`, Err: "not from a model API"},
	})
}
