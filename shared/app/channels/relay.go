package channels

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/frontend/relay"
	"talaria/shared/store"
)

// senderOf builds a platform's sender, which queues its messages if they leave from a relay.
func senderOf(p platform.Description, cfg *config.Config, st store.Store) (channel.Sender, error) {
	sender, err := p.Sender(cfg, st)
	if err == nil && relay.Serves(cfg, p.Name) {
		sender = relay.Queued(cfg.Agent, st.Table, sender)
	}
	return sender, err
}

// Relay holds the connections that a deployment cannot, and sends its queued replies, until ctx ends.
func Relay(ctx context.Context, cfg *config.Config, st store.Store, log *slog.Logger) error {
	for _, name := range cfg.Env.List(relay.PlatformsVariable) {
		p, err := Find(name)
		if err == nil {
			_, err = p.Sender(cfg, st)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", relay.PlatformsVariable, err)
		}
	}
	r, err := relay.New(cfg, st.Table, Senders(cfg, st), log)
	if err != nil {
		return err
	}
	if err := r.Check(ctx); err != nil {
		return err
	}
	// A deployment takes in the other platforms by itself, and listening here would take their messages from it.
	var held []string
	for _, p := range All() {
		if p.Held && p.Begun(cfg.Env) {
			held = append(held, p.Name)
		}
	}
	log.Info("relaying", "from", strings.Join(held, ","), "replies_to", cfg.Env[relay.PlatformsVariable])
	defer start(ctx, cfg, platform.Listening{Accept: r.Accept, Store: st, Log: log}, func(name string) bool { return slices.Contains(held, name) })()
	r.Run(ctx)
	return nil
}
