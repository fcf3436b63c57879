package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"talaria/shared/state/conversation"
)

type order struct {
	Item  string   `json:"item" enum:"tea,rice" jsonschema:"what to buy"`
	Count int      `json:"count,omitempty"`
	Tags  []string `json:"tags,omitempty"`
	Rush  *bool    `json:"rush,omitempty"`
	Thing string   `json:"thing,omitempty" alias:"item"`
}

func buy() Tool {
	return New(Tool{Name: "buy", Toolset: "shop"}, func(_ context.Context, _ Call, in order) (Result, error) { return JSON(in) })
}

func TestTheSchemaComesFromTheStruct(t *testing.T) {
	want := `{"type":"object","properties":{"item":{"type":"string","description":"what to buy","enum":["tea","rice"]},` +
		`"count":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}},"rush":{"type":"boolean"}},"required":["item"]}`
	if got := string(buy().Schema); got != want {
		t.Errorf("schema = %s, want %s", got, want)
	}
}

func TestArgumentsAsModelsWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		`{"item":"tea","count":"3","rush":"true"}`: `{"item":"tea","count":3,"rush":true}`,
		`{"item":7,"count":"","tags":"a"}`:         `{"item":"7","tags":["a"]}`,
		`{"item":"<b>","tags":"[\"a\",2]","x":1}`:  `{"item":"<b>","tags":["a","2"]}`,
		`{"count":1}`:                   `"item" is required`,
		`{"item":"tea","count":"many"}`: `"count" cannot be a string`,
		`[]`:                            "must be a JSON object",
	} {
		result, err := buy().Run(t.Context(), Call{Arguments: json.RawMessage(given)})
		if got := fmt.Sprint(result.Text, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
}

func TestAProfileLimitsWhatRuns(t *testing.T) {
	for name, tc := range map[string]struct {
		disabled []string
		profile  conversation.Profile
		runs     bool
	}{
		"by default":       {runs: true},
		"disabled":         {disabled: []string{"shop"}},
		"in its toolsets":  {profile: conversation.Profile{Toolsets: []string{"shop"}}, runs: true},
		"in other sets":    {profile: conversation.Profile{Toolsets: []string{"web"}}},
		"named as without": {profile: conversation.Profile{Without: []string{"buy"}}},
		"only others run":  {profile: conversation.Profile{Only: []string{"memory"}}},
	} {
		scene := conversation.Scene{Input: conversation.Input{Profile: tc.profile}}
		if _, err := NewRegistry(tc.disabled, buy()).Resolve(scene, "buy", json.RawMessage("{}")); (err == nil) != tc.runs {
			t.Errorf("%s: error = %v, want it to run: %t", name, err, tc.runs)
		}
	}
}
