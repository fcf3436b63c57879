package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"talaria/shared/admin/deploy"
	"talaria/shared/channel/console"
)

func logsCommand(env *environment) *cobra.Command {
	var since time.Duration
	functions := deploy.Functions()
	command := &cobra.Command{
		Use: "logs [FUNCTION...]", Short: "Print the functions' logs, or the daemon's", ValidArgs: functions, Args: cobra.OnlyValidArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			stack, err := env.station.Deployment(ctx)
			if err != nil {
				return err
			}
			if stack == nil {
				return env.runTool(ctx, "journalctl", "--user", "--no-pager", "--unit", unitName, "--since", fmt.Sprintf("-%ds", since/time.Second))
			}
			if len(args) == 0 {
				args = functions
			}
			lines, err := stack.Logs(ctx, args, time.Now().Add(-since))
			if err != nil {
				return err
			}
			return printList(env, lines, []string{"TIME", "FUNCTION", "MESSAGE"}, func(l deploy.LogLine) []string {
				return []string{l.Time.Local().Format(time.DateTime), l.Function, console.Printable(l.Message)}
			})
		},
	}
	command.Flags().DurationVar(&since, "since", time.Hour, "how far back to go")
	return command
}
