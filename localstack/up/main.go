// Up runs the whole stack on this machine until it is interrupted. It is what `make local` starts.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"talaria/localstack/emulator"
	"talaria/localstack/host"
	"talaria/shared/admin/deploy"
	"talaria/shared/app/declared"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/telegram"
	"talaria/shared/config"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := run(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "make local:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	home, err := config.FindHome(os.Environ())
	if err != nil {
		return err
	}
	home.Declared = declared.All()
	tools, err := filepath.Abs(".tools")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "talaria-local-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Println("Building the functions and the templates, and starting the emulators")
	var built host.Artifacts
	var building errgroup.Group
	building.Go(func() (err error) { built, err = host.Build(ctx, ".", dir); return err })
	services, err := emulator.Start(ctx, tools, dir)
	if err != nil {
		return err
	}
	defer services.Stop()
	if err := building.Wait(); err != nil {
		return err
	}
	options := host.Options{Services: services, Tools: tools, Dir: dir, Binaries: built.Binaries, Jail: built.Jail, Toolbox: filepath.Join(dir, "toolbox"), Log: slog.Default()}
	if err := host.UnpackToolbox(tools, options.Toolbox); err != nil {
		options.Toolbox = ""
		fmt.Println("The sandbox will have only bash and Python:", err)
	}
	local, err := host.New(options)
	if err != nil {
		return err
	}
	defer local.Close()
	stacks, err := local.Up(ctx, deploy.DefaultStack, built.Templates, nil)
	if err != nil {
		return err
	}
	deployment, err := deploy.FromOutputs(local.Config(host.AdminKey), stacks.Outputs)
	if err != nil {
		return err
	}
	cfg, err := deployment.Install(ctx, home, config.MainAgent)
	if bot := telegram.Describe(); err == nil && bot.Begun(cfg.Env) {
		bot.Register = nil // Telegram cannot reach this machine, but the route needs its secret.
		_, err = bot.Connect(ctx, cfg, platform.Identity{}, platform.Registration{URL: deployment.URL, Store: deployment.Store})
	}
	if err != nil {
		return err
	}

	fmt.Printf("\nTalaria is up at %s\n  services  %s\n  AWS API   %s (access key %q, region %s)\n  settings  %s\n  logs      %s\n\n",
		deployment.URL, services.Description, local.Endpoint, host.AdminKey, emulator.Region, home.Dir, filepath.Join(dir, "*.log"))
	fmt.Println(tryIt(deployment, cfg, home))
	fmt.Println("\nCtrl-C stops it, and discards its data.")
	<-ctx.Done()
	return nil
}

// tryIt shows a webhook secret only if it was made up for this run.
func tryIt(deployment *deploy.Deployment, cfg *config.Config, home *config.Home) string {
	secret := cfg.Env[telegram.SecretVariable]
	if secret == "" {
		return "The Telegram route is closed. To open it, set TELEGRAM_BOT_TOKEN and TELEGRAM_ALLOWED_USERS."
	}
	if own, err := home.Load(context.Background(), cfg.Agent); err != nil || own.Env[telegram.SecretVariable] != "" {
		secret = "$" + telegram.SecretVariable
	}
	user := append(cfg.Env.List("TELEGRAM_ALLOWED_USERS"), "YOUR_ID")[0]
	return fmt.Sprintf(`Telegram cannot reach this machine, so send an update yourself. The reply comes from your bot.
  curl %s -H "%s: %s" \
    -d '{"update_id":1,"message":{"message_id":1,"from":{"id":%s},"chat":{"id":%[4]s,"type":"private"},"text":"Hello"}}'`,
		deployment.HookURL(cfg.Agent, telegram.Platform), telegram.SecretHeader, secret, user)
}
