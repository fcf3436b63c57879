package main

import (
	"context"
	"fmt"
	"net/mail"
	"os"

	"github.com/spf13/cobra"

	"talaria/shared/admin/deploy"
	"talaria/shared/app/agent"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

type deployOptions struct {
	awsFlags
	from, envFile string
	upload        bool
	parameters    map[string]string
}

func deployCommand(env *environment) *cobra.Command {
	options := deployOptions{parameters: map[string]string{}}
	var email, layer string
	cmd := &cobra.Command{
		Use:   "deploy",
		Short: "Put the agent on AWS, or update it there",
		Long: "Applies the two CloudFormation stacks, copies the agent's config.yaml, SOUL.md and variables\n" +
			"to them, and points its chat platforms at the deployment. It is safe to run again.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if address, err := mail.ParseAddress(email); email != "" && (err != nil || address.Address != email) {
				return usagef("--alarm-email %q is not a plain email address", email)
			}
			if cmd.Flags().Changed("alarm-email") {
				options.parameters["AlarmEmail"] = email
			}
			if cmd.Flags().Changed("sandbox-layer") {
				options.parameters["SandboxLayer"] = layer
			}
			return runDeploy(cmd.Context(), env, options)
		},
	}
	options.bind(cmd)
	cmd.Flags().StringVar(&options.from, "from", "", "the built repository, or an unpacked release (default: this folder, or the program's own)")
	cmd.Flags().BoolVar(&options.upload, "upload", false, "copy this machine's sessions, memory, skills and jobs to the stack")
	cmd.Flags().StringVar(&options.envFile, "env-file", "", "a file of variables that override the home's .env")
	cmd.Flags().StringVar(&layer, "sandbox-layer", "", "the ARN of a layer with tools for the sandbox; it is remembered")
	cmd.Flags().StringVar(&email, "alarm-email", "", "where to report dead letters; it is remembered")
	return cmd
}

func runDeploy(ctx context.Context, env *environment, options deployOptions) error {
	// Whatever can be found wrong is found before anything on AWS changes.
	if err := addEnvFile(env, options.envFile); err != nil {
		return err
	}
	local, err := agent.NewHost(agent.Options{Configs: env.home, Log: env.log}).Agent(ctx, env.agent)
	if err != nil {
		return err
	}
	if _, err := local.Models.Describe(""); err != nil {
		return err
	}
	target, err := options.target(ctx, env)
	if err != nil {
		return err
	}
	release, err := deploy.ReadRelease(os.DirFS(releaseDir(options.from)))
	if err == nil && target.AWS.BaseEndpoint == nil { // An emulator runs what its own machine can.
		err = release.CheckArchitecture()
	}
	if err != nil {
		return err
	}
	connections, err := checkChannels(ctx, env, local.Config)
	if err == nil {
		err = checkAccount(ctx, env, target, local)
	}
	if err != nil {
		return err
	}

	deployment, err := target.Apply(ctx, release, options.parameters)
	if err != nil {
		return err
	}
	installed, err := deployment.Install(ctx, env.home, env.agent)
	if err == nil {
		err = env.remember(remembered{target.Stack, target.AWS.Region, options.profile})
	}
	if err == nil {
		err = noteBareSandbox(ctx, target, local.Config)
	}
	if err == nil {
		// Before the platforms are connected, so that the stack has no data of its own yet.
		err = offerUpload(ctx, env, options.upload)
	}
	if err != nil {
		return err
	}
	for i, c := range connections {
		// Secrets made here stay in the deployment: Telegram's would stop `talaria serve` from polling.
		registration := platform.Registration{URL: deployment.HookURL(env.agent, c.Name), Commands: local.Menu(), Store: deployment.Store}
		registration.Cloud = target.Cloud(deployment.Bucket)
		if connections[i].Next, err = c.platform.Connect(ctx, installed, c.identity, registration); err != nil {
			return err
		}
	}
	return env.show(struct {
		Stack       string       `json:"stack"`
		Region      string       `json:"region"`
		URL         string       `json:"url"`
		TelegramBot string       `json:"telegram_bot,omitempty"`
		Channels    []connection `json:"channels,omitempty"`
	}{target.Stack, target.AWS.Region, deployment.URL, installed.Env["TELEGRAM_BOT_USERNAME"], connections}, "Deployed at "+deployment.URL+"\nThe API is at "+deployment.APIURL+", and `talaria dashboard` signs you in.\n"+nextSteps(connections))
}

// addEnvFile ranks a file's variables below the process's and above the home's.
func addEnvFile(env *environment, path string) error {
	if path == "" {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("--env-file: %w", err)
	}
	variables, warnings := config.ParseEnv(config.DecodeText(data))
	for _, warning := range warnings {
		env.log.Warn(warning, "file", path)
	}
	for name, value := range variables {
		if value != "" && env.home.Process[name] == "" {
			env.home.Process[name] = value
		}
	}
	return nil
}
