package channels

import (
	"context"
	"log/slog"
	"time"

	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/frontend/gateway"
	"talaria/shared/store"
)

// Poll takes in what a polled platform holds, and arranges the next look, until the platform is no longer set up.
// A worker does this, since only it may read the password.
func Poll(ctx context.Context, st store.Store, configs config.Source, agent, name string, log *slog.Logger) error {
	cfg, err := configs.Load(ctx, agent)
	if err != nil {
		return err
	}
	p, err := Find(name)
	if err != nil || p.Poll == nil || len(p.Missing(cfg.Env)) > 0 {
		return st.Table.Commit(ctx, store.Delete(platform.PollKey(agent, name)))
	}
	// Two workers that both come here choose the same time, and so make one timer.
	if err := platform.SchedulePoll(ctx, st, agent, name, platform.NextPoll(agent, p.PollEvery(cfg), time.Now())); err != nil {
		return err
	}
	door := gateway.New(st, configs, All(), log)
	accept := func(ctx context.Context, message channel.Incoming) error { return door.Accept(ctx, agent, message) }
	if err := p.Poll(ctx, cfg, platform.Listening{Accept: accept, Store: st, Log: log}); err != nil {
		log.WarnContext(ctx, "could not poll; what is waiting stays for the next time", "platform", name, "error", err)
	}
	return nil
}
