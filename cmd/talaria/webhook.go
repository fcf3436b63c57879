package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/frontend/trigger"
	"talaria/shared/state/schedule"
)

type shownRoute struct {
	schedule.Job
	Path   string `json:"path"`
	Secret string `json:"secret,omitempty"`
}

func webhookCommand(env *environment) *cobra.Command {
	command := &cobra.Command{Use: "webhook", Short: "Start runs from signed webhooks and EventBridge rules"}
	command.AddCommand(webhookAdd(env), webhookList(env),
		&cobra.Command{
			Use: "remove NAME", Short: "Delete a route and its secret", Args: cobra.ExactArgs(1),
			RunE: withJobs(env, func(ctx context.Context, jobs *schedule.Store, args []string) error {
				if err := trigger.Remove(ctx, jobs, args[0]); err != nil {
					return err
				}
				return env.show(map[string]string{"removed": args[0]}, "Removed route "+args[0]+".")
			}),
		},
		runsCommand(env, "runs [NAME]", func(ctx context.Context, jobs *schedule.Store, args []string) ([]schedule.Job, error) {
			if len(args) == 0 {
				return jobs.Routes(ctx)
			}
			route, err := trigger.Find(ctx, jobs, args[0])
			return []schedule.Job{route}, err
		}),
	)
	return command
}

func webhookAdd(env *environment) *cobra.Command {
	var filter schedule.Filter
	var secret string
	command := &cobra.Command{Use: "add NAME", Aliases: []string{"subscribe"}, Short: "Make a signed route", Args: cobra.ExactArgs(1)}
	command.RunE = withJobs(env, func(ctx context.Context, jobs *schedule.Store, args []string) error {
		route, secret, err := trigger.Add(ctx, jobs, args[0], secret, filter, readDraft(command))
		if err != nil {
			return err
		}
		env.warn(jobs.Warning(route))
		path := trigger.Path(jobs.Conversations.Agent, route.Name)
		return env.show(shownRoute{route, path, secret}, fmt.Sprintf(
			"Route:  POST %s, on the address of `talaria serve` or the deployment\nSecret: %s\nIt takes GitHub and Standard Webhooks signatures. Results go to %s.",
			path, secret, route.Destination()))
	})
	taskFlags(command)
	flags := command.Flags()
	flags.Lookup("prompt").Usage = "a template, in which {a.b} is a field of the payload, {__event__} its type and {__raw__} all of it"
	flags.Lookup("toolsets").Usage = "toolsets to grant besides those that only read"
	flags.StringSliceVar(&filter.Events, "events", nil, "the event types to take (default: all)")
	flags.StringToStringVar(&filter.Match, "filter", nil, "FIELD=VALUE that the payload must have")
	flags.StringVar(&secret, "secret", "", "the signing secret (default: a new one)")
	return command
}

func webhookList(env *environment) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the routes", Args: cobra.NoArgs,
		RunE: withJobs(env, func(ctx context.Context, jobs *schedule.Store, _ []string) error {
			routes, err := jobs.Routes(ctx)
			if err != nil {
				return err
			}
			var rows []shownRoute
			for _, route := range routes {
				rows = append(rows, shownRoute{Job: route, Path: trigger.Path(jobs.Conversations.Agent, route.Name)})
			}
			return printList(env, rows, []string{"NAME", "PATH", "EVENTS", "TOOLSETS", "DELIVER"}, func(row shownRoute) []string {
				return []string{row.Name, row.Path, cmp.Or(strings.Join(row.Filter.Events, ","), "all"), strings.Join(row.Toolsets, ","), row.Destination()}
			})
		}),
	}
}
