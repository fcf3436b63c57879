package llm

import (
	"strings"
	"testing"

	"talaria/shared/config"
)

func TestChoosingAModel(t *testing.T) {
	const local, proxied = "OPENAI_BASE_URL=http://h/v1\n", "model: {default: 'custom:m', base_url: 'http://h/v1', api_key: mine}"
	for _, tc := range []struct{ name, yaml, env, typed, want string }{
		{"one key", "", "XAI_API_KEY=k", "", "xai:grok-4.5 https://api.x.ai/v1 k"},
		{"AWS credentials alone choose nothing", "", "AWS_ACCESS_KEY_ID=k\nAWS_BEARER_TOKEN_BEDROCK=k", "", "No model is set up"},
		{"a local server needs no key", "", local + "TALARIA_MODEL=custom:a:8b", "", "custom:a:8b http://h/v1 "},
		{"an address makes a bare name local", "model: a:8b", local + "OPENAI_API_KEY=k", "", "custom:a:8b http://h/v1 k"},
		{"an address alone needs a name", "", local + "OPENAI_API_KEY=k", "", "Name the model"},
		{"case and spaces", "", "ANTHROPIC_API_KEY=k\nANTHROPIC_BASE_URL=http://h", " Anthropic: m ", "anthropic:m http://h k"},
		{"a suffix is no provider", "", "OPENROUTER_API_KEY=k", "a/b:free", "openrouter:a/b:free https://openrouter.ai/api/v1 k"},
		{"a misspelt provider", "", "OPENROUTER_API_KEY=k", "opnai:b", `There is no provider "opnai"`},
		{"a missing key", "", "", "groq", "There is no key for groq:"},
		{"Hermes's map", "model: {default: a/b, provider: auto, base_url: 'https://openrouter.ai/api/v1'}", "OPENROUTER_API_KEY=k", "", "openrouter:a/b https://openrouter.ai/api/v1 k"},
		{"Hermes's ids", "model: {model: m, provider: openai-api}", "OPENAI_API_KEY=k", "", "openai:m https://api.openai.com/v1 k"},
		{"the section's address and key", proxied, "", "", "custom:m http://h/v1 mine"},
		{"stay with their provider", proxied, "TALARIA_MODEL=xai:m\nXAI_API_KEY=k", "", "xai:m https://api.x.ai/v1 k"},
		{"an added provider gets only its own key", "providers: {lab: {base_url: 'http://h', model: m}}", "OPENAI_API_KEY=k", "lab", "lab:m http://h "},
		{"an address without a scheme", "", "OPENAI_BASE_URL=h:80", "custom:m", "custom:m needs an address"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			env, _ := config.ParseEnv(tc.env)
			r, err := New(Options{Config: load(t, tc.yaml, env)}).resolve(config.ModelChoice{Model: tc.typed})
			got := r.name + " " + r.BaseURL + " " + strings.Join(r.keys, ",")
			if got != tc.want && (err == nil || !strings.HasPrefix(err.Error(), tc.want)) {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
		})
	}
}

func TestEveryPresetWorksWithItsKeyAlone(t *testing.T) {
	for _, p := range Presets() {
		if p.NeedsKey() {
			env := config.Env{p.Keys[0]: "k", "AZURE_FOUNDRY_BASE_URL": "https://h"}
			if got, err := New(Options{Config: load(t, "", env)}).Describe(""); got.Name != p.ID+":"+p.Model || (got.Price == nil && !p.catalogue) {
				t.Errorf("%s gives %+v, %v", p.Keys[0], got, err)
			}
		}
	}
}

func TestEveryKnownModelHasAWindowAndAPrice(t *testing.T) {
	for line := range strings.Lines(knownModels) {
		_, row, _ := strings.Cut(line, "\t")
		if f, err := parseFacts(row); line[0] != '#' && (err != nil || f.Window == 0 || f.Price.Input == 0) {
			t.Errorf("%q gives %+v, %v", line, f, err)
		}
	}
}

func TestAHostedAgentUsesTheHostsAWSAccountOnlyIfItWasLent(t *testing.T) {
	for _, tc := range []struct {
		name, yaml, model string
		env               config.Env
		allowed           bool
	}{
		{"by its own choice", "", "bedrock:any", nil, false},
		{"under another provider's name", "providers: {mine: {api_mode: bedrock_converse}}", "mine:any", nil, false},
		{"with a key of its own", "", "bedrock:any", config.Env{"AWS_BEARER_TOKEN_BEDROCK": "key"}, true},
		{"with the host's leave", "", "bedrock:any", config.Env{BedrockVariable: "true"}, true},
	} {
		cfg, err := config.New("ada", config.Files{YAML: tc.yaml}, tc.env)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := New(Options{Config: cfg}).Describe(tc.model); (err == nil) != tc.allowed {
			t.Errorf("%s: error = %v", tc.name, err)
		}
	}
}
