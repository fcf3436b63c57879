package config_test

import (
	"slices"
	"strings"
	"testing"

	"talaria/shared/app/declared"
	"talaria/shared/config"
)

func TestLooseSpellingsAreAccepted(t *testing.T) {
	for _, list := range []string{`'["a","b"]'`, "[a, b]", "a, b", "${LIST}"} {
		text := "model: {model: x}\nagent:\n  max_turns: ${TURNS}\n  disabled_toolsets: " + list +
			"\ndisplay: {streaming: 'No', tool_progress: false, busy_input_mode: Steer}\nmemory:\n"
		cfg, err := config.New("main", config.Files{YAML: text}, config.Env{"TURNS": "5", "LIST": "a,b"})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(cfg.Turn.DisabledToolsets, []string{"a", "b"}) || cfg.Turn.MaxTurns != 5 || cfg.Memory != config.Defaults().Memory ||
			cfg.Display.Streaming || cfg.Display.ToolProgress != "off" || cfg.Display.BusyInputMode != "steer" || cfg.Model.Default != "x" || cfg.Warnings != nil {
			t.Errorf("%s gave %+v", text, cfg)
		}
	}
}

func TestProblemsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"agent:\n  max_turns: 0":          "line 2: agent.max_turns: must be at least 1",
		"agent:\n  max_turns: 1.5":        "agent.max_turns: must be a whole number",
		"display: {busy_input_mode: x}":   "must be one of queue, steer, interrupt",
		"timezone: Mars/Olympus":          "not a time zone",
		"timezone:\u00a0UTC\nmodel: x":    "line 1 has a no-break space",
		"```yaml\nmodel: x\n```":          "remove the ``` lines",
		"display: 3":                      "display: must be a section",
		"timezone: UTC\ntimezone: UTC":    "line 2",
		"agent:\n\tmax_turns: 3":          "line 2",
		"timezone: UTC\n---\nmodel: x":    "second document",
		"agent:\n  max_trns: 3":           "warning: config.yaml line 2: agent.max_trns is not a known key",
		"agent:\n  max_turns: ${MISSING}": "warning: config.yaml line 2: agent.max_turns uses MISSING",
	} {
		var got string
		if cfg, err := config.New("main", config.Files{YAML: text}, nil); err != nil {
			got = err.Error()
		} else {
			got = "warning: " + strings.Join(cfg.Warnings, "\n")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestSetKeyChangesOnlyThatKey(t *testing.T) {
	const head = "# mine\n\nmodel:\n    api_key: ${API_KEY}   # keep\n\n"
	for _, tc := range []struct{ name, before, key, value, after string }{
		{"existing", head + "agent:\n    max_turns: 3 # few\n\n# end\n", "agent.max_turns", "4", head + "agent:\n    max_turns: 4 # few\n\n# end\n"},
		{"new in a section", "agent:\n    max_turns: 3\n\n" + head, "agent.api_max_retries", "1", "agent:\n    max_turns: 3\n    api_max_retries: 1\n\n" + head},
		{"only comments", "# mine\n", "display.streaming", "false", "# mine\ndisplay:\n  streaming: false\n"},
		{"list", "agent:\n  disabled_toolsets:\n  - a\n" + head, "agent.disabled_toolsets", "b,c", "agent:\n  disabled_toolsets: [b, c]\n" + head},
		{"flow", "agent: {max_turns: 3}\n" + head, "agent.max_turns", "4", "agent: {max_turns: 4}\n" + head},
		{"model as a string", "model: a:b # mine\n", "model", "c:d", "model: c:d # mine\n"},
		{"a name with dots", "", "model_prices.lab:gpt-4.1.input", "2", "model_prices:\n  lab:gpt-4.1:\n    input: 2\n"},
		{"a last name with dots", "", "budget.service_prices.lab:v1.5", "2", "budget:\n  service_prices:\n    lab:v1.5: 2\n"},
		{"model grows", "model: a:b\n", "model.max_tokens", "9", "model:\n  default: a:b\n  max_tokens: 9\n"},
	} {
		if got, err := declared.All().SetKey(tc.before, tc.key, tc.value, nil); err != nil || got != tc.after {
			t.Errorf("%s: SetKey = %q, %v; want %q", tc.name, got, err, tc.after)
		}
	}
}
