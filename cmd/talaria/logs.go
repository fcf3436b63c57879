package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/spf13/cobra"

	"talaria/shared/channel/console"
)

const maxLogLines = 10_000

type logLine struct {
	Time     time.Time `json:"time"`
	Function string    `json:"function"`
	Message  string    `json:"message"`
}

func logsCommand(env *environment) *cobra.Command {
	var since time.Duration
	functions := []string{"webhook", "worker", "scheduler", "review", "sandbox", "api"}
	command := &cobra.Command{
		Use: "logs [FUNCTION...]", Short: "Print the functions' logs, or the daemon's", ValidArgs: functions, Args: cobra.OnlyValidArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			stack, err := env.deployment(ctx)
			if err != nil {
				return err
			}
			if stack == nil {
				return env.runTool(ctx, "journalctl", "--user", "--no-pager", "--unit", unitName, "--since", fmt.Sprintf("-%ds", since/time.Second))
			}
			if len(args) == 0 {
				args = functions
			}
			lines, err := stack.logs(ctx, args, time.Now().Add(-since))
			if err != nil {
				return err
			}
			return printList(env, lines, []string{"TIME", "FUNCTION", "MESSAGE"}, func(l logLine) []string {
				return []string{l.Time.Local().Format(time.DateTime), l.Function, console.Printable(l.Message)}
			})
		},
	}
	command.Flags().DurationVar(&since, "since", time.Hour, "how far back to go")
	return command
}

func (d *deployed) logs(ctx context.Context, functions []string, since time.Time) (lines []logLine, err error) {
	client := cloudwatchlogs.NewFromConfig(d.target.AWS)
	for _, function := range functions {
		pages := cloudwatchlogs.NewFilterLogEventsPaginator(client, &cloudwatchlogs.FilterLogEventsInput{
			LogGroupName: new("/aws/lambda/" + d.target.Stack + "-" + function), StartTime: new(since.UnixMilli()),
		})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, fmt.Errorf("read the log of %s: %w", function, err)
			}
			for _, event := range page.Events {
				lines = append(lines, logLine{time.UnixMilli(*event.Timestamp), function, strings.TrimSpace(*event.Message)})
			}
			if len(lines) > maxLogLines {
				return nil, fmt.Errorf("there are over %d lines; give a shorter --since, or name one function", maxLogLines)
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.Time.Compare(b.Time) })
	return lines, nil
}
