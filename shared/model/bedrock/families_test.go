package bedrock_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/bedrock"
	"talaria/shared/model/modeltest"
)

var dummyKeys = map[string]string{"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}

func afterAFailedCall(name string) model.Request {
	return model.Request{
		Model: name, CacheTTL: "5m", Tools: []model.ToolSpec{{Name: "look", Schema: json.RawMessage(`{"type":"object"}`)}},
		Messages: []model.Message{
			{Role: model.User, Text: "Look"},
			{Role: model.Assistant, Calls: []model.Call{{ID: "c1", Name: "look", Arguments: "{}"}}},
			{Role: model.Tool, CallID: "c1", Text: "too dark", Failed: true},
		},
	}
}

func TestEachFamilyGetsOnlyWhatItTakesInAToolResult(t *testing.T) {
	for name, want := range map[string]struct{ status, cachePoint bool }{
		"global.anthropic.claude-sonnet-5": {true, true},
		"us.amazon.nova-pro-v1:0":          {true, false},
		"qwen.qwen3-32b-v1:0":              {false, true},
	} {
		server := modeltest.New(t, modeltest.Say("Sorry"))
		if _, err := bedrock.New(dummyKeys).Complete(t.Context(), model.Endpoint{BaseURL: server.URL, HTTP: server.Client}, afterAFailedCall(name)); err != nil {
			t.Fatal(err)
		}
		sent := server.Requests()[0]
		_, result, _ := strings.Cut(string(sent.Body), `"toolResult"`)
		if sent.Last().Failed != want.status || strings.Contains(sent.Last().Text, "failed") == want.status || strings.Contains(result, "cachePoint") != want.cachePoint {
			t.Errorf("%s was sent %s", name, sent.Body)
		}
	}
}

func TestAModelThatCannotStreamToolsAnswersAllAtOnce(t *testing.T) {
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if asked = append(asked, path.Base(r.URL.Path)); strings.HasSuffix(r.URL.Path, "stream") {
			w.Header().Set("X-Amzn-Errortype", "ValidationException")
			http.Error(w, `{"message":"This model doesn't support tool use in streaming mode."}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"output":{"message":{"role":"assistant","content":[{"text":"Again."},{"toolUse":{"toolUseId":"t2","name":"look","input":{"lamp":2}}}]}},
			"stopReason":"tool_use","usage":{"inputTokens":30,"outputTokens":7,"totalTokens":37},"metrics":{"latencyMs":1}}`)
	}))
	defer server.Close()
	client := bedrock.New(dummyKeys)
	for range 2 {
		reply, err := client.Complete(t.Context(), model.Endpoint{BaseURL: server.URL, HTTP: server.Client()}, afterAFailedCall("us.meta.llama4-scout-17b-instruct-v1:0"))
		if calls := reply.Message.Calls; err != nil || reply.Message.Text != "Again." || len(calls) != 1 || calls[0].Arguments != `{"lamp":2}` || reply.Usage.Output != 7 {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}
	if got := strings.Join(asked, " "); got != "converse-stream converse converse" {
		t.Errorf("asked %s", got)
	}
}
