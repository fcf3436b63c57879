package config_test

import (
	"slices"
	"testing"

	"talaria/shared/app/declared"
	"talaria/shared/config"
)

func TestSecretsAreFoundAtAnyDepthOfTheSettings(t *testing.T) {
	cfg, err := config.New(config.MainAgent, config.Files{YAML: `
model: {default: "custom:public", api_key: one}
providers: {mine: {base_url: "http://public", api_key: two, extra_headers: {X-Api-Key: three, X-Title: public}, extra_body: {auth: {token: 4444}}}}
fallback_providers: [{provider: custom, model: public, api_key: five}]
mcp_servers: {notes: {command: public, env: {NOTES_TOKEN: six, NOTES_DIR: public}}}
`}, config.Env{"OTHER_SECRET": "seven", "OTHER_NAME": "public"})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := cfg.Secrets(), []string{"4444", "five", "one", "seven", "six", "three", "two"}; !slices.Equal(got, want) {
		t.Errorf("Secrets() = %q, want %q; warnings %q", got, want, cfg.Warnings)
	}
}

func TestAccessRulesThatAreNotReadGiveAWarning(t *testing.T) {
	cfg, err := declared.All().New(config.MainAgent, config.Files{}, config.Env{
		"DISCORD_ALLOWED_ROLES": "5", "MATRIX_ALLOWED_ROOMS": "!a:example.org",
		"SLACK_ALLOWED_ROLES": "", "DISCORD_ALLOWED_USERS": "7", "OTHER_ALLOWED_ROLES": "admin",
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"DISCORD_ALLOWED_ROLES is ignored; set DISCORD_ALLOWED_USERS for people, or DISCORD_GROUP_ALLOWED_CHATS for everyone in a channel",
		"MATRIX_ALLOWED_ROOMS is ignored; set MATRIX_ALLOWED_CHANNELS",
	}
	if !slices.Equal(cfg.Warnings, want) {
		t.Errorf("the warnings are %q, want %q", cfg.Warnings, want)
	}
}

func TestASecretIsKnownByTheEndOfItsName(t *testing.T) {
	for name, want := range map[string]bool{
		"KEY": true, "MY_TOKEN_2": true, "OPENAI_API_KEYS": true, "model.api_key": true, "X-ApiKey": true, "headers.Authorization": true, "TALARIA_SANDBOX_SECRET_A": true,
		"": false, "MONKEY": false, "MY_TOKEN_": false, "MY_TOKEN2": false, "TOKEN_URL": false, "max_tokens": false, "key_env": false,
	} {
		if got := config.IsSecret(name); got != want {
			t.Errorf("IsSecret(%q) = %t", name, got)
		}
	}
}
