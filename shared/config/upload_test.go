package config_test

import (
	"slices"
	"strings"
	"testing"

	"talaria/shared/app/declared"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// side is what a home or a stack holds.
type side struct{ env, yaml, soul string }

type pair struct {
	t     *testing.T
	home  *config.Home
	stack store.Store
}

func newPair(t *testing.T) *pair {
	return &pair{t, &config.Home{Dir: t.TempDir(), Process: config.Env{}, Declared: declared.All()}, inmemory.New().Store}
}

func (p *pair) deploy(s side) (kept []string) {
	p.t.Helper()
	for name, text := range map[string]string{".env": s.env, "config.yaml": s.yaml, "SOUL.md": s.soul} {
		write(p.t, p.home, name, text)
	}
	kept, err := config.Upload(p.t.Context(), p.home, config.MainAgent, p.stack)
	if err != nil {
		p.t.Fatal(err)
	}
	return kept
}

func (p *pair) changeStack(s side) {
	p.t.Helper()
	if err := config.EditStored(p.t.Context(), p.stack, p.home.Declared, config.MainAgent, func(d *config.Draft) error {
		d.Variables, _ = config.ParseEnv(s.env)
		d.Files = config.Files{YAML: s.yaml, Soul: s.soul}
		return nil
	}); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) expect(want side) {
	p.t.Helper()
	d, err := config.StoredDraft(p.t.Context(), p.stack, p.home.Declared, config.MainAgent)
	if err != nil {
		p.t.Fatal(err)
	}
	if got := (side{strings.TrimSpace(d.DotEnv()), strings.TrimSpace(d.YAML), d.Soul}); got != want {
		p.t.Errorf("the stack has %q, want %q", got, want)
	}
}

func TestADeploySendsOnlyWhatChangedInTheHome(t *testing.T) {
	for _, tc := range []struct {
		name                     string
		first, stack, home, want side
		kept                     string
	}{
		{"the stack's changes stay", side{"A=1\nB=1", "timezone: UTC", "a"}, side{"A=2\nC=1", "timezone: Asia/Tokyo", "b"}, side{"A=1\nB=1", "timezone: UTC", "a"}, side{"A=2\nC=1", "timezone: Asia/Tokyo", "b"}, ""},
		{"the home's changes go, with their comments", side{"A=1\nB=1", "timezone: UTC", "a"}, side{"A=1\nB=1", "timezone: UTC", "a"}, side{"A=2", "# mine\nmodel: demo", ""}, side{"A=2", "# mine\nmodel: demo", ""}, ""},
		{"both changed the same values", side{"A=1", "timezone: UTC", "a"}, side{"A=2", "timezone: Asia/Tokyo", "b"}, side{"A=3", "timezone: Europe/Oslo", "c"}, side{"A=2", "timezone: Asia/Tokyo", "b"}, "A SOUL.md timezone"},
		{"both made the same change", side{env: "A=1"}, side{env: "A=2"}, side{env: "A=2"}, side{env: "A=2"}, ""},
		{"one removed what the other changed", side{env: "A=1\nB=1"}, side{env: "A=2"}, side{env: "B=2"}, side{env: "A=2"}, "A B"},
		{
			"different keys of one section",
			side{yaml: "display: {streaming: true}"},
			side{yaml: "display: {streaming: false}"},
			side{yaml: "display: {streaming: true, tool_progress: 'off'}"},
			side{yaml: "display:\n  streaming: false\n  tool_progress: 'off'"},
			"",
		},
		{
			"the short form of the model",
			side{yaml: "model: a:b"},
			side{yaml: "model: {default: 'a:c'}"},
			side{yaml: "model: {default: 'a:b'}\ntimezone: UTC"},
			side{yaml: "model:\n  default: 'a:c'\ntimezone: UTC"},
			"",
		},
		{
			"anchors",
			side{},
			side{yaml: "timezone: UTC"},
			side{yaml: "telegram: &g {allowed_chats: [007]}\nslack: {<<: *g}"},
			side{yaml: "timezone: UTC\ntelegram:\n  allowed_chats: [007]\nslack:\n  allowed_chats: [007]"},
			"",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newPair(t)
			p.deploy(tc.first)
			p.changeStack(tc.stack)
			if kept := strings.Join(p.deploy(tc.home), " "); kept != tc.kept {
				t.Errorf("kept %q, want %q", kept, tc.kept)
			}
			p.expect(tc.want)
			if kept := p.deploy(tc.home); len(kept) > 0 {
				t.Errorf("deploying again kept %q", kept)
			}
			p.expect(tc.want)
		})
	}
}

func TestAKeyThatOnlyAnEarlierShellHadStays(t *testing.T) {
	p := newPair(t)
	p.home.Process = config.Env{"OPENAI_API_KEY": "one", "TELEGRAM_ALLOWED_USERS": "1"}
	p.deploy(side{})
	p.home.Process = config.Env{}
	p.deploy(side{})
	p.expect(side{env: "OPENAI_API_KEY=one"})
	p.home.Process = config.Env{"OPENAI_API_KEY": "two"}
	p.deploy(side{})
	p.expect(side{env: "OPENAI_API_KEY=two"})
}

func TestAnotherHomeSendsItsChangesAndRemovesNothing(t *testing.T) {
	p := newPair(t)
	first, original := p.home, side{"A=1\nB=1", "timezone: UTC", "a"}
	p.deploy(original)
	p.home = newPair(t).home
	p.deploy(side{env: "A=2"})
	p.home = first
	p.deploy(original)
	p.expect(side{"A=2\nB=1", "timezone: UTC", "a"})
}

func TestAStackWithNoRecordOfItsLastDeployKeepsWhatTheDashboardSets(t *testing.T) {
	p := newPair(t)
	p.changeStack(side{env: "OPENAI_API_KEY=old\nTALARIA_OWNER=telegram:1\nTELEGRAM_ALLOWED_USERS=1", yaml: "timezone: UTC"})
	kept := p.deploy(side{env: "OPENAI_API_KEY=new\nTELEGRAM_ALLOWED_USERS=1,7", yaml: "model: demo"})
	p.expect(side{env: "TALARIA_OWNER=telegram:1\nOPENAI_API_KEY=new\nTELEGRAM_ALLOWED_USERS=1", yaml: "model: demo"})
	if !slices.Equal(kept, []string{"TALARIA_OWNER", "TELEGRAM_ALLOWED_USERS"}) {
		t.Errorf("kept %q", kept)
	}
}

func TestADeployCopiesTheShellsVariablesThatTalariaReads(t *testing.T) {
	copied := map[string]bool{
		"ANTHROPIC_TOKEN": true, "MEM0_API_KEY": true, "API_SERVER_KEY": true, "HONCHO_BASE_URL": true, "AWS_BEARER_TOKEN_BEDROCK": true, "OPENAI_API_KEY_2": true,
		"TWILIO_API_URL": true, "WHATSAPP_CLOUD_HOME_CHANNEL": true, "SEARXNG_URL": true, "NAMED_BY_KEY_ENV": true, "IN_A_PLACEHOLDER": true,
		"PATH": false, "GITHUB_TOKEN": false, "STRIPE_WEBHOOK_SECRET": false, "AWS_REGION": false, "AWS_SECRET_ACCESS_KEY": false, "TALARIA_HOME": false,
	}
	p := newPair(t)
	for name := range copied {
		p.home.Process[name] = "value"
	}
	p.home.Override(config.Env{"FROM_AN_ENV_FILE": "value", "AWS_SESSION_TOKEN": "value"})
	copied["FROM_AN_ENV_FILE"], copied["AWS_SESSION_TOKEN"] = true, false
	p.deploy(side{yaml: "providers: {mine: {base_url: 'https://example.com/${IN_A_PLACEHOLDER}', key_env: NAMED_BY_KEY_ENV}}"})
	env := load(t, config.NewStored(p.stack, store.Inbound, store.Private)).Env
	for name, want := range copied {
		if got := env[name] != ""; got != want {
			t.Errorf("%s was copied: %t, want %t", name, got, want)
		}
	}
}

func TestAVariableLeavesTheShelfThatAnEarlierRulePutItOn(t *testing.T) {
	p := newPair(t)
	if err := p.stack.Secrets.Set(t.Context(), config.MainAgent, store.Inbound, "MY_PUBLIC_KEY", "old"); err != nil {
		t.Fatal(err)
	}
	p.changeStack(side{env: "MY_PUBLIC_KEY=new"})
	if env := load(t, config.NewStored(p.stack, store.Inbound)).Env; len(env) > 0 {
		t.Errorf("the inbound shelf has %v", env)
	}
}
