package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"talaria/shared/app/channels"
)

func relayCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "relay",
		Short: "Hold the chat connections that a deployment cannot, from this machine",
		Long: "Holds the connections of Discord, Slack's Socket Mode, Matrix, Mattermost, Signal and iMessage, and passes\n" +
			"what arrives to TALARIA_RELAY_URL, signed with RELAY_WEBHOOK_SECRET. It also sends the replies of the\n" +
			"platforms in RELAY_PLATFORMS. `talaria serve` needs no relay.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			env.logLevel.Set(slog.LevelInfo)
			cfg, err := env.home.Load(ctx, env.agent)
			if err != nil {
				return err
			}
			database, err := env.station.Database()
			if err != nil {
				return err
			}
			return channels.Relay(ctx, cfg, database.Store, env.log)
		},
	}
}
