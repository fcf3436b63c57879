//go:build live

package livemodel

import (
	"encoding/json"
	"strings"
	"testing"

	"talaria/shared/model"
	"talaria/shared/model/llm"
)

// example is a whole use of the tool. A model this small calls one only after it has seen that done.
func example(city, weather string) []model.Message {
	return []model.Message{
		{Role: model.User, Text: "What is the weather in " + city + "?"},
		{Role: model.Assistant, Calls: []model.Call{{ID: city, Name: "weather", Arguments: `{"city":"` + city + `"}`}}},
		{Role: model.Tool, CallID: city, Text: weather},
		{Role: model.Assistant, Text: "It is " + weather + " in " + city + "."},
	}
}

func TestARealModelCallsAToolAndUsesItsResult(t *testing.T) {
	url := startServer(t, "--chat-template-file", "tools.jinja")
	for _, provider := range providers() {
		t.Run(provider, func(t *testing.T) {
			request := llm.Request{
				Model: provider + ":smollm2", MaxOutput: 48,
				Tools: []model.ToolSpec{{
					Name: "weather", Description: "Gives the weather in a city",
					Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
				}},
				Messages: append(example("Lima", "19 degrees and cloudy"), example("Rome", "28 degrees and sunny")...),
			}
			answer := func(messages ...model.Message) model.Message {
				request.Messages = append(request.Messages, messages...)
				got, err := complete(t, url, request)
				if err != nil {
					t.Fatal(err)
				}
				t.Logf("%q %+v", got.Message.Text, got.Message.Calls)
				return got.Message
			}

			calling := answer(model.Message{Role: model.User, Text: "What is the weather in Oslo?"})
			var arguments struct{ City string }
			if len(calling.Calls) != 1 || calling.Calls[0].Name != "weather" || json.Unmarshal([]byte(calling.Calls[0].Arguments), &arguments) != nil || arguments.City != "Oslo" {
				t.Fatal("want one call of weather, for Oslo")
			}
			if final := answer(calling, model.Message{Role: model.Tool, CallID: calling.Calls[0].ID, Text: "7 degrees and windy"}); !strings.Contains(final.Text, "7 degrees") {
				t.Error("want the tool's result in the answer")
			}
		})
	}
}
