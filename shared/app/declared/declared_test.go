package declared_test

import (
	"strings"
	"testing"

	"talaria/shared/app/channels"
	"talaria/shared/app/declared"
	"talaria/shared/config"
	"talaria/shared/state/people"
	"talaria/shared/store"
)

func TestWhatIsNamedLikeASecretIsDeclaredAsOne(t *testing.T) {
	for _, v := range declared.All().Variables {
		if config.IsSecret(v.Name) && !v.Secret && !strings.HasPrefix(v.Name, "*") && !strings.HasSuffix(v.Name, "_PUBLIC_KEY") {
			t.Errorf("%s is not declared secret", v.Name)
		}
	}
}

func TestPlatformsDeclareTheirPrefixAndSpelling(t *testing.T) {
	for _, tc := range []struct{ platform, list, listed, sender string }{
		{"telegram", "TELEGRAM_ALLOWED_USERS", "1", "1"},
		{"whatsapp", "WHATSAPP_CLOUD_ALLOWED_USERS", "+15550100", "15550100"},
		{"wecom", "WECOM_CALLBACK_ALLOWED_USERS", "ada", "ada"},
		{"email", "EMAIL_ALLOWED_USERS", "Ada@Example.com", "ada@example.com"},
	} {
		cfg := &config.Config{Declared: channels.Declared(), Env: config.Env{tc.list: tc.listed + ",another"}}
		if _, allowed := people.NewDirectory(cfg).Identify(people.Place{Platform: tc.platform}, tc.sender); !allowed || cfg.Declared.ShelfOf(tc.list) != store.Inbound {
			t.Errorf("%s=%s does not let %s in", tc.list, tc.listed, tc.sender)
		}
	}
}

func TestAPlatformsSectionOfTheSettingsIsDeclaredToo(t *testing.T) {
	text, err := declared.All().SetKey("matrix: {require_mention: false}\nslack: {allowed_chats: C1}\n", "telegram.require_mention", "off", nil)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := declared.All().New(config.MainAgent, config.Files{YAML: text}, nil)
	if err != nil {
		t.Fatal(err)
	}
	slack := cfg.GroupsOf("slack")
	if cfg.GroupsOf("telegram").RequireMention || !slack.RequireMention || len(slack.AllowedChats) != 1 || !cfg.GroupsOf("matrix").RequireMention || len(cfg.Warnings) != 1 {
		t.Errorf("the sections are %+v, with the warnings %q", cfg.Groups, cfg.Warnings)
	}
	if shown, err := cfg.Get("discord.require_mention"); err != nil || shown.Value != "true" {
		t.Errorf("Get = %+v, %v", shown, err)
	}
}
