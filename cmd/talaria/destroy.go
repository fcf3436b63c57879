package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"talaria/shared/admin/deploy"
)

func destroyCommand(env *environment) *cobra.Command {
	var choice deploy.Choice
	var deleteData bool
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Remove the functions from AWS, and keep the data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stack, err := env.station.Deployer(env.agent, choice).Destroy(cmd.Context(), deleteData)
			if err != nil {
				return err
			}
			if deleteData {
				fmt.Fprintf(env.out, "The functions and every agent's data are gone. The stack %s-data remains, with an empty table.\n", stack)
				return nil
			}
			fmt.Fprintf(env.out, "The functions are gone. The stack %s-data and the parameters under /talaria/%[1]s/ remain, and the next deploy uses them.\n", stack)
			return nil
		},
	}
	awsFlags(cmd, &choice)
	cmd.Flags().BoolVar(&deleteData, "delete-data", false, "also erase every agent's records, files and secrets, for good")
	return cmd
}
