package main

import (
	"cmp"
	"context"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/state/conversation"
	"talaria/shared/state/token"
)

func dashboardCommand(env *environment) *cobra.Command {
	var person string
	command := &cobra.Command{
		Use: "dashboard", Short: "Print a link that signs a browser in to the dashboard, once", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tokens, holder, err := env.tokens(cmd.Context(), person)
			if err != nil {
				return err
			}
			link, err := tokens.Link(cmd.Context(), env.agent, holder, token.LinkLifetime)
			if err != nil {
				return err
			}
			return env.show(map[string]string{"url": link}, link)
		},
	}
	command.Flags().StringVar(&person, "person", conversation.OwnerPerson, personHelp)
	return command
}

// recordSite tells links where `talaria serve` is: at TALARIA_PUBLIC_URL if a proxy or tunnel leads to it.
func recordSite(ctx context.Context, env *environment, listening net.Addr) error {
	parts, err := env.agentParts(ctx)
	if err != nil {
		return err
	}
	public := parts.Config.Env["TALARIA_PUBLIC_URL"]
	local := "http://" + strings.NewReplacer("[::]:", "127.0.0.1:", "0.0.0.0:", "127.0.0.1:").Replace(listening.String())
	return token.Store{Table: parts.Store.Table}.SetSite(ctx, token.Site{URL: cmp.Or(public, local), Hooks: public})
}
