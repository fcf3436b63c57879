package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/config"
)

// commands lists the subcommands, one a line.
func commands(env *environment) []*cobra.Command {
	return []*cobra.Command{
		chatCommand(env),
		sessionsCommand(env),
		memoryCommand(env),
		skillsCommand(env),
		curatorCommand(env),
		configCommand(env),
		plainCommand("setup", "Choose a model, a time zone, a budget and a first channel", env.setup),
		doctorCommand(env),
		plainCommand("status", "Show where the agent runs and what it has spent", env.status),
		plainCommand("redrive", "Queue everything that is overdue again, and clear the dead letters", env.redrive),
		plainCommand("salvage", "Rebuild this home's damaged database from all that can still be read", env.salvage),
		logsCommand(env),
		daemonCommand(env),
		importCommand(env),
		exportCommand(env),
		agentCommand(env),
		deployCommand(env),
		destroyCommand(env),
		serveCommand(env),
		relayCommand(env),
		channelCommand(env),
		pairingCommand(env),
		modelCommand(env),
		secretCommand(env),
		approvalsCommand(env),
		toolsCommand(env),
		mcpCommand(env),
		cronCommand(env),
		webhookCommand(env),
		usageCommand(env),
		budgetCommand(env),
		tokenCommand(env),
		dashboardCommand(env),
		acpCommand(env),
		batchCommand(env),
	}
}

// usagef reports a mistake in the command line that only the command itself can notice.
func usagef(format string, args ...any) error { return admin.Invalid(fmt.Errorf(format, args...)) }

// run returns the exit code: 0, 1 on failure, 2 on wrong usage.
func run(ctx context.Context, args []string, env *environment) int {
	root := rootCommand(env)
	root.SetArgs(args)
	started := false
	prepare(root, func() error {
		if err := config.CheckAgentName(env.agent); err != nil {
			return err
		}
		started = true
		return env.open()
	})
	command, err := root.ExecuteContextC(ctx)
	if err = errors.Join(err, env.station.Close()); err == nil {
		return 0
	}
	fmt.Fprintln(env.errOut, "talaria:", env.redact(err.Error()))
	if _, usage := errors.AsType[admin.InvalidError](err); usage || !started {
		fmt.Fprintf(env.errOut, "Run '%s --help' for usage.\n", command.CommandPath())
		return 2
	}
	return 1
}

func rootCommand(env *environment) *cobra.Command {
	root := &cobra.Command{
		Use:           "talaria",
		Short:         "A personal AI agent that runs on AWS Lambda, or on this machine",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(env.in)
	root.SetOut(env.out)
	root.SetErr(env.errOut)
	root.PersistentFlags().StringVar(&env.agent, "agent", config.MainAgent, "the agent to act on")
	root.PersistentFlags().BoolVar(&env.json, "json", false, "print JSON where a command lists or shows")
	root.PersistentFlags().BoolVar(&env.station.Local, "local", false, "act on this machine, although the home has been deployed")
	root.AddCommand(commands(env)...)
	return root
}

// prepare makes each command call start once its arguments have passed, and each group refuse an unknown subcommand.
func prepare(command *cobra.Command, start func() error) {
	if action := command.RunE; action != nil {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			if err := start(); err != nil {
				return err
			}
			return action(cmd, args)
		}
	} else if command.HasParent() {
		command.Args = cobra.NoArgs
		command.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range command.Commands() {
		prepare(child, start)
	}
}

// release is set by `make dist`.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
