package main

import (
	"context"

	"github.com/spf13/cobra"

	"talaria/shared/app/agent"
	"talaria/shared/app/inprocess"
	"talaria/shared/channel/client"
	"talaria/shared/frontend/acp"
	"talaria/shared/state/token"
)

func acpCommand(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use: "acp", Short: "Serve an editor by the Agent Client Protocol, on standard input and output", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serveEditor(cmd.Context(), env) },
	}
	command.Flags().StringVarP(&env.model, "model", "m", "", "the model, as provider:model")
	return command
}

// serveEditor always uses the home's storage, since the editor's folders are on this machine.
func serveEditor(ctx context.Context, env *environment) error {
	database, err := env.embedded()
	if err != nil {
		return err
	}
	base := agent.Options{Store: database.Store, Configs: env.home, Log: env.log}
	parts, err := agent.NewHost(base).Agent(ctx, env.agent)
	if err != nil {
		return err
	}
	worker := &inprocess.Worker{Database: database, Agent: env.agent, Log: env.log}
	open := func(_ context.Context, place acp.Workplace) (client.Client, error) {
		options := base
		options.Workdirs = place.Folders
		editor := *parts.Config
		editor.MCPServers = acp.Servers(place.Servers)
		for name := range editor.MCPServers {
			if _, configured := parts.Config.MCPServers[name]; !configured {
				options.Tools = append(options.Tools, agent.MCPServer(&editor, name, false).Tool(parts.Approvals))
			}
		}
		worker.Take(place.Conversation, agent.NewHost(options))
		return client.New(parts.Conversations, token.Owner()), nil
	}
	return worker.While(ctx, func(ctx context.Context) error {
		return acp.Serve(ctx, acp.Options{Open: open, Commands: parts.Menu(), Version: version(), Log: env.log}, env.in, env.out)
	})
}
