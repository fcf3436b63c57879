package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"talaria/shared/channel/console"
	"talaria/shared/state/schedule"
)

func cronRuns(env *environment) *cobra.Command {
	return runsCommand(env, "runs [JOB]", func(ctx context.Context, jobs *schedule.Store, args []string) ([]schedule.Job, error) {
		if len(args) == 0 {
			return jobs.List(ctx, schedule.AnyScope)
		}
		job, err := jobs.Find(ctx, schedule.AnyScope, args[0])
		return []schedule.Job{job}, err
	})
}

// runsCommand shows the history of the jobs or routes that choose returns.
func runsCommand(env *environment, use string, choose func(context.Context, *schedule.Store, []string) ([]schedule.Job, error)) *cobra.Command {
	var limit int
	var output bool
	command := &cobra.Command{
		Use: use, Short: "Show the runs and their deliveries, newest first", Args: cobra.MaximumNArgs(1),
		RunE: withJobs(env, func(ctx context.Context, jobs *schedule.Store, args []string) error {
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			chosen, err := choose(ctx, jobs, args)
			if err != nil {
				return err
			}
			var runs []schedule.Run
			for _, job := range chosen {
				found, err := jobs.Runs(ctx, job.ID, limit)
				if err != nil {
					return err
				}
				runs = append(runs, found...)
			}
			slices.SortStableFunc(runs, func(a, b schedule.Run) int { return b.Due.Compare(a.Due) })
			if output {
				return showOutput(ctx, env, jobs, runs)
			}
			return printList(env, runs[:min(len(runs), limit)], []string{"JOB", "DUE", "OUTCOME", "RESULT"}, func(run schedule.Run) []string {
				return []string{run.Job, inZone(run.Due, run.Zone), run.Outcome(), run.Excerpt}
			})
		}),
	}
	command.Flags().IntVar(&limit, "limit", 20, "how many runs to show")
	command.Flags().BoolVar(&output, "output", false, "print the latest result in full")
	return command
}

func showOutput(ctx context.Context, env *environment, jobs *schedule.Store, runs []schedule.Run) error {
	i := slices.IndexFunc(runs, func(run schedule.Run) bool { return run.Status == schedule.OK })
	if i < 0 {
		return errors.New("none of the latest runs has a result; raise --limit to look further back")
	}
	text, err := jobs.Output(ctx, runs[i])
	if err != nil {
		return err
	}
	return env.show(text, console.Printable(text))
}
