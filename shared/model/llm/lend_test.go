package llm_test

import (
	"maps"
	"testing"

	"talaria/shared/config"
	"talaria/shared/model/llm"
)

func TestALentModelIsTheSameHoweverItWasSetUp(t *testing.T) {
	const address = "https://models.example/v1"
	custom := config.Env{"TALARIA_MODEL": "custom:m", "OPENAI_BASE_URL": address, "OPENAI_API_KEY": "one"}
	for name, tc := range map[string]struct {
		yaml      string
		env, want config.Env
	}{
		"by variables":     {"", custom, custom},
		"in config.yaml":   {`model: {provider: custom, default: m, base_url: "` + address + `", api_key: one}`, nil, custom},
		"a named provider": {"model: own:m\nproviders: {own: {base_url: \"" + address + "\", key_env: OWN}}", config.Env{"OWN": "one"}, custom},
		"a pool, and no other provider's key": {
			"model: openrouter:a/b",
			config.Env{"OPENROUTER_API_KEY": "one", "OPENROUTER_API_KEY_2": "two", "OPENAI_API_KEY": "other"},
			config.Env{"TALARIA_MODEL": "openrouter:a/b", "OPENROUTER_API_KEY": "one,two"},
		},
		"Bedrock, by leave to use the role": {"model: bedrock:m", nil, config.Env{"TALARIA_MODEL": "bedrock:m", llm.BedrockVariable: "true"}},
		"headers cannot be lent":            {"model: own:m\nproviders: {own: {base_url: \"" + address + "\", extra_headers: {X-Team: a}}}", nil, nil},
	} {
		cfg, err := config.New(config.MainAgent, config.Files{YAML: tc.yaml}, tc.env)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := llm.New(llm.Options{Config: cfg}).Lend(); !maps.Equal(got, tc.want) || (err == nil) != (tc.want != nil) {
			t.Errorf("%s: lent %v (%v), want %v", name, got, err, tc.want)
		}
	}
}
