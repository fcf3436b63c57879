package config_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/app/declared"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

func TestUploadedAgentIsServedByShelf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := inmemory.New().Store
		home := &config.Home{Declared: declared.All(), Dir: t.TempDir(), Process: config.Env{"OPENAI_API_KEY": "k", "PATH": "/bin", "AWS_SESSION_TOKEN": "t"}}
		upload := func(dotenv string) {
			write(t, home, ".env", dotenv)
			if _, err := config.Upload(t.Context(), home, "main", st); err != nil {
				t.Fatal(err)
			}
		}
		write(t, home, "SOUL.md", "Be brief.")
		upload("TELEGRAM_ALLOWED_USERS=1\nMINE=x\nAWS_SECRET_ACCESS_KEY=s")
		worker, webhook := config.NewStored(st, store.Inbound, store.Private), config.NewStored(st, store.Inbound)
		if diff := cmp.Diff(config.Env{"OPENAI_API_KEY": "k", "TELEGRAM_ALLOWED_USERS": "1", "MINE": "x"}, load(t, worker).Env); diff != "" {
			t.Error(diff)
		}
		first := load(t, webhook)
		if len(first.Env) != 1 || first.Soul != "Be brief." {
			t.Errorf("the webhook sees %v and %q, want the allow-list and the soul", first.Env, first.Soul)
		}
		time.Sleep(2 * time.Minute)
		if load(t, webhook) != first {
			t.Error("unchanged settings gave a new pointer")
		}
		upload("")
		if load(t, webhook) != first {
			t.Error("the settings were not cached")
		}
		time.Sleep(2 * time.Minute)
		if env := load(t, webhook).Env; len(env) != 0 {
			t.Errorf("variables = %v, want the allow-list gone", env)
		}
	})
}

func TestAnotherAgentIsUnknownUntilSavedAndNeverTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := inmemory.New().Store
		source := config.NewStored(st, store.Inbound)
		_, err := source.Load(t.Context(), "guest")
		if _, unknown := errors.AsType[*config.UnknownAgentError](err); !unknown {
			t.Fatalf("Load = %v, want an unknown agent", err)
		}
		if err := config.SaveFiles(t.Context(), st.Table, "guest", config.Files{YAML: "security: {allow_private_urls: true}"}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if cfg, err := source.Load(t.Context(), "guest"); err != nil || cfg.Trusted || cfg.Dialer().AllowPrivate {
			t.Errorf("Load = %+v, %v; want an agent that cannot open private addresses", cfg, err)
		}
	})
}
