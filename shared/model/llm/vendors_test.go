package llm

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
)

const (
	anthropicType  = "anthropic.types.message_create_params:MessageCreateParamsStreaming"
	responsesType  = "openai.types.responses.response_create_params:ResponseCreateParamsStreaming"
	openAIChatType = "openai.types.chat.completion_create_params:CompletionCreateParamsStreaming"
	openRouterType = "openrouter.components.chatrequest:ChatRequestTypedDict"
	groqType       = "groq.types.chat.completion_create_params:CompletionCreateParams"
	mistralType    = "mistralai.client.models.chatcompletionstreamrequest:ChatCompletionStreamRequestTypedDict"
)

type typedBody struct {
	Type string          `json:"type"`
	Body json.RawMessage `json:"body"`
}

// departures are the ways in which bodies differ from the types in the vendors' own packages.
func departures(t *testing.T, bodies []typedBody) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the vendors' Python packages")
	}
	input, err := json.Marshal(bodies)
	if err != nil {
		t.Fatal(err)
	}
	check := exec.CommandContext(t.Context(), "../../../.tools/clients-python/bin/python", "testdata/vendor_types.py")
	check.Stdin = bytes.NewReader(input)
	out, err := check.CombinedOutput()
	if err != nil {
		t.Fatalf("%v (run `make tools`): %s", err, out)
	}
	return slices.Compact(slices.Sorted(strings.Lines(string(out))))
}

func TestRequestsFitTheVendorsOwnTypes(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	images := []model.Image{{MediaType: "image/png", Data: picture.Bytes()}}
	const call = `"tool_calls":[{"id":"abcdefghi","function":{"name":"weather","arguments":"{}"}}]`
	signed := reply{Text: "Looking.", Signature: "sig", Calls: calling("c1").Calls}
	var bodies []typedBody
	for _, vendor := range []struct {
		settings, typeName string
		first              reply
	}{
		{"model: anthropic:claude-sonnet-5", anthropicType, signed},
		{"model: anthropic:claude-sonnet-5-5\nprompt_caching: {cache_ttl: 1h}", anthropicType, signed},
		{"model: openai", responsesType, signed},
		{"model: {default: openai, api_mode: chat_completions}", openAIChatType, modeltest.Call("weather", "{}")},
		{"model: openrouter", openRouterType, signed},
		{"model: groq", groqType, deltas(`{"reasoning":"Hm."}`, "{"+call+"}")},
		{"model: mistral", mistralType, deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}],"signature":"s"}]}`, "{"+call+"}")},
	} {
		for _, effort := range []string{"''", "none", "low", "high"} {
			scenario(t, vendor.settings+" "+effort, func(t *testing.T) {
				r := newRig(t, vendor.settings+"\nagent: {reasoning_effort: "+effort+"}", config.Env{"GROQ_API_KEY": "k", "MISTRAL_API_KEY": "k"},
					modeltest.Sequence(vendor.first, reply{Text: "Rain."}))
				request := withTools(model.Message{Role: model.User, Text: "Where is this?", Images: images})
				request.CacheKey = "session"
				first := r.ask(request).Message
				request.Messages = append(request.Messages, stored(t, first), model.Message{Role: model.Tool, CallID: first.Calls[0].ID, Text: "no", Failed: true, Images: images})
				request.Messages = append(request.Messages, stored(t, r.ask(request).Message), user("And here?"), calling("c2"), result("c2", "sun"),
					model.Message{Role: model.Assistant, Text: "Sun."}, user("Thanks."))
				request.ForbidTools = true
				r.ask(request)
				for _, sent := range r.Requests() {
					bodies = append(bodies, typedBody{vendor.typeName, sent.Body})
				}
			})
		}
	}
	equal(t, "departures", departures(t, bodies), nil)
}

func TestTheCheckOfVendorTypesFindsMistakes(t *testing.T) {
	const body = `{"model":"m","max_tokens":9,"stream":true,"messages":[{"role":"user","content":[{"type":"text","text":"hi","colour":1}]}]}`
	var bodies []typedBody
	for _, name := range []string{anthropicType, openAIChatType, openRouterType, groqType, mistralType} {
		bodies = append(bodies, typedBody{name, []byte(body)})
	}
	found := departures(t, bodies)
	if len(found) != len(bodies) || strings.Count(strings.Join(found, ""), "colour: unknown field") != len(bodies) {
		t.Errorf("found %q, want the unknown field once for each vendor", found)
	}
}
