package main

import "github.com/spf13/cobra"

func acpCommand(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use: "acp", Short: "Serve an editor by the Agent Client Protocol, on standard input and output", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.station.ServeEditor(cmd.Context(), env.agent, version(), env.in, env.out)
		},
	}
	command.Flags().StringVarP(&env.model, "model", "m", "", "the model, as provider:model")
	return command
}
