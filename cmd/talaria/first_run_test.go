package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/term"

	"talaria/shared/config"
	"talaria/shared/model/llm"
)

func newcomer(t *testing.T) *environment {
	env := &environment{in: strings.NewReader(""), out: io.Discard, errOut: io.Discard, agent: config.MainAgent, environ: []string{"TALARIA_HOME=" + t.TempDir()}}
	if err := env.open(); err != nil {
		t.Fatal(err)
	}
	return env
}

func TestFirstRunLeadsToAModel(t *testing.T) {
	const key = "k-0123456789abcdef"
	for _, tc := range []struct{ name, typed, want string }{
		{"a key, after a wrong choice", "9\r1\r2\r\r " + key + " \r", "anthropic:claude-sonnet-5"},
		{"a local server", "2\rlocalhost\r\rqwen3:8b\r", "custom:qwen3:8b"},
		{"the tour", "3\r", "demo"},
		{"Ctrl-C sets up nothing", "1\r1\r\x03", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			env, shown := newcomer(t), &strings.Builder{}
			err := firstRun(t.Context(), env, term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{strings.NewReader(tc.typed), shown}, ""))
			if (err == nil) != (tc.want != "") || strings.Contains(shown.String(), key) {
				t.Fatalf("error %v after showing %q", err, shown)
			}
			cfg, err := env.config(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if got, err := llm.New(llm.Options{Config: cfg}).Describe(""); got.Name != tc.want {
				t.Errorf("model = %q (%v), want %q", got.Name, err, tc.want)
			}
		})
	}
}

func TestWithNoTerminalFirstRunSaysWhatToSet(t *testing.T) {
	if err := ensureModel(t.Context(), newcomer(t)); !errors.Is(err, llm.ErrNoModel) || !strings.Contains(err.Error(), "OPENROUTER_API_KEY") {
		t.Errorf("error = %v", err)
	}
}
