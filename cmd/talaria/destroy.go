package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"talaria/shared/admin/deploy"
	"talaria/shared/admin/hosting"
	"talaria/shared/app/channels"
	"talaria/shared/config"
	"talaria/shared/store/cloud"
)

func destroyCommand(env *environment) *cobra.Command {
	var flags awsFlags
	var deleteData bool
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Remove the functions from AWS, and keep the data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			target, err := flags.target(ctx, env)
			if err != nil {
				return err
			}
			// A stack that failed to come up is not found, and must go too.
			deployment, err := target.Find(ctx)
			if err == nil && deleteData { // Or mail would go on arriving.
				err = target.StopMail(ctx)
			}
			if err == nil {
				err = vacate(ctx, env, deployment, deleteData)
			}
			if err != nil && deleteData {
				return err
			}
			if err := target.Destroy(ctx); err != nil {
				return err
			}
			if last, _ := env.recollect(); last.Stack == target.Stack && last.Region == target.AWS.Region {
				if err := os.Remove(env.rememberedPath()); err != nil {
					return err
				}
			}
			if deleteData {
				fmt.Fprintf(env.out, "The functions and every agent's data are gone. The stack %s-data remains, with an empty table.\n", target.Stack)
				return nil
			}
			fmt.Fprintf(env.out, "The functions are gone. The stack %s-data and the parameters under /talaria/%[1]s/ remain, and the next deploy uses them.\n", target.Stack)
			return nil
		},
	}
	flags.bind(cmd)
	cmd.Flags().BoolVar(&deleteData, "delete-data", false, "also erase every agent's records, files and secrets, for good")
	return cmd
}

// vacate frees each agent's bots, and erases its data if asked to.
func vacate(ctx context.Context, env *environment, deployment *deploy.Deployment, erase bool) error {
	agents, err := config.StoredAgents(ctx, deployment.Store.Table)
	for _, name := range agents {
		if err := deployment.Disconnect(ctx, name, channels.All()); err != nil {
			env.log.Warn("could not remove a webhook", "agent", name, "error", err)
		}
		if erase && err == nil {
			if err = hosting.Erase(ctx, deployment.Store, name); err == nil {
				err = config.Unlist(ctx, deployment.Store.Table, name)
			}
		}
	}
	if erase && err == nil {
		err = cloud.DeleteKeys(ctx, deployment.Store.Secrets)
	}
	return err
}
