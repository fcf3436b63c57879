package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin/transfer"
	"talaria/shared/app/agent"
	"talaria/shared/channel/console"
	"talaria/shared/config"
)

func importCommand(env *environment) *cobra.Command {
	var dry bool
	command := &cobra.Command{
		Use:   "import [hermes] PATH",
		Short: "Take in a Hermes home, its backup zip, or a Talaria export",
		Long:  "It never changes the source, overwrites nothing that the agent has, and can be run again.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 || len(args) == 2 && args[0] == "hermes" {
				return nil
			}
			return errors.New("give one folder or zip, such as: talaria import hermes ~/.hermes")
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := transfer.Open(args[len(args)-1])
			if err != nil {
				return err
			}
			defer source.Close()
			if dry {
				return rehearseImport(cmd.Context(), env, source)
			}
			return importAll(cmd.Context(), env, source)
		},
	}
	command.Flags().BoolVar(&dry, "dry-run", false, "only say what an empty agent would take")
	return command
}

// rehearseImport imports for real, into a home that is then thrown away.
func rehearseImport(ctx context.Context, env *environment, source *transfer.Source) error {
	dir, err := os.MkdirTemp("", "talaria-dry-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := &environment{in: env.in, out: env.out, errOut: env.errOut, agent: env.agent, json: env.json, log: env.log, home: &config.Home{Dir: dir, Process: env.home.Process}}
	fmt.Fprintln(env.errOut, "This is a dry run: nothing is kept.")
	return errors.Join(importAll(ctx, scratch, source), scratch.close())
}

func importAll(ctx context.Context, env *environment, source *transfer.Source) error {
	var reports []*transfer.Report
	var texts []string
	profiles := source.Profiles()
	sources, names := []*transfer.Source{source}, []string{env.agent}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		sources, names = append(sources, profiles[name]), append(names, name)
	}
	var failures error
	for i, name := range names {
		if i > 0 && (name == env.agent || name == config.MainAgent) {
			name += "-profile"
		}
		report, err := importAgent(ctx, env, sources[i], name)
		if report != nil {
			reports, texts = append(reports, report), append(texts, report.String())
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("agent %s: %w", name, err))
		}
	}
	return errors.Join(env.show(reports, console.Printable(env.redact(strings.Join(texts, "\n")))), failures)
}

func importAgent(ctx context.Context, env *environment, source *transfer.Source, name string) (report *transfer.Report, err error) {
	if err := config.CheckAgentName(name); err != nil {
		return nil, err
	}
	err = env.makeSettings(ctx, name, func(home *config.Home) (err error) {
		report, err = source.Settings(ctx, home, name)
		return err
	})
	if err != nil {
		return report, err
	}
	options, err := env.hostOptions(ctx)
	if err != nil {
		return report, err
	}
	parts, err := agent.NewHost(options).Agent(ctx, name)
	if err != nil {
		return report, err
	}
	return report, source.Data(ctx, parts, report)
}

func exportCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use: "export FOLDER", Short: "Write the whole agent as plain files, keys included", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			parts, err := env.agentParts(ctx)
			if err != nil {
				return err
			}
			var report *transfer.Report
			err = env.makeSettings(ctx, env.agent, func(home *config.Home) (err error) {
				report, err = transfer.Export(ctx, parts, home.AgentDir(env.agent), args[0])
				return err
			})
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Agent %s is in %s. That holds its keys and conversations, so keep it private.", env.agent, args[0])
			for _, skip := range report.Skipped {
				text += fmt.Sprintf("\nLeft out %s: %s", skip.What, skip.Why)
			}
			return env.show(report, console.Printable(text))
		},
	}
}
