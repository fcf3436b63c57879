package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"talaria/shared/app/station"
)

func serveCommand(env *environment) *cobra.Command {
	var address string
	var takeOver bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Answer chat platforms from this machine, with no AWS account",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, _, err := net.SplitHostPort(address); err != nil {
				return usagef("--listen takes HOST:PORT, such as 127.0.0.1:8642")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends the process at once.
			env.logLevel.Set(slog.LevelInfo)
			return env.station.Serve(ctx, env.agent, station.Serving{Address: address, TakeOver: takeOver, Listening: func(at net.Addr) {
				fmt.Fprintf(env.out, "Listening on http://%s\n", at)
			}})
		},
	}
	command.Flags().StringVar(&address, "listen", "127.0.0.1:8642", "the address for webhooks, the API and the dashboard")
	command.Flags().BoolVar(&takeOver, "take-over", false, "move the agent's bot here even if it delivers to a deployment")
	command.Flags().StringVar(&env.model, "model", "", "the model, as provider:model")
	return command
}
