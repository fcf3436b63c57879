package main

import (
	"context"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/state/conversation"
)

func dashboardCommand(env *environment) *cobra.Command {
	var person string
	command := &cobra.Command{
		Use: "dashboard", Short: "Print a link that signs a browser in to the dashboard, once", Args: cobra.NoArgs,
		RunE: withAgent(env, func(ctx context.Context, a *admin.Agent, _ []string) error {
			link, err := a.SignInLink(ctx, admin.Host(), person)
			if err != nil {
				return err
			}
			return env.show(map[string]string{"url": link}, link)
		}),
	}
	command.Flags().StringVar(&person, "person", conversation.OwnerPerson, personHelp)
	return command
}
