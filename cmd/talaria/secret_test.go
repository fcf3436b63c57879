package main

import (
	"strings"
	"testing"

	"talaria/shared/admin/deploy"
	"talaria/shared/app/declared"
	"talaria/shared/app/station"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

func TestADeployDoesNotUndoAChangeToASecret(t *testing.T) {
	stack, home := inmemory.New().Store, &config.Home{Declared: declared.All(), Dir: t.TempDir(), Process: config.Env{}}
	upload := func() map[string]string {
		if _, err := config.Upload(t.Context(), home, config.MainAgent, stack); err != nil {
			t.Fatal(err)
		}
		stored, err := stack.Secrets.Read(t.Context(), config.MainAgent, store.Private)
		if err != nil {
			t.Fatal(err)
		}
		return stored
	}
	for _, name := range []string{"ROTATED_KEY", "REMOVED_KEY"} {
		if err := home.Set(t.Context(), config.MainAgent, store.Private, name, "leaked"); err != nil {
			t.Fatal(err)
		}
	}
	upload()
	for _, args := range []string{"secret set ROTATED_KEY fresh", "secret remove REMOVED_KEY"} {
		var out strings.Builder
		env := &environment{out: &out, errOut: &out, environ: []string{"TALARIA_HOME=" + home.Dir}, station: station.Station{Stack: &deploy.Deployment{Store: stack}}}
		if code := run(t.Context(), strings.Fields(args), env); code != 0 {
			t.Fatalf("talaria %s = %d:\n%s", args, code, &out)
		}
	}
	if stored := upload(); stored["ROTATED_KEY"] != "fresh" || stored["REMOVED_KEY"] != "" {
		t.Errorf("after another deploy the stack holds %v", stored)
	}
}
