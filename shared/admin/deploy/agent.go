package deploy

import (
	"context"
	"errors"
	"fmt"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/skill"
	"talaria/shared/state/token"
	"talaria/shared/store"
)

// Install copies an agent from a home, and returns its settings as the functions will see them.
func (d *Deployment) Install(ctx context.Context, home *config.Home, agent string) (*config.Config, error) {
	if _, err := config.Upload(ctx, home, agent, d.Store); err != nil {
		return nil, err
	}
	if _, err := skill.EnsureKey(ctx, d.Store.Secrets, agent); err != nil {
		return nil, err
	}
	if err := (token.Store{Table: d.Store.Table}).SetSite(ctx, token.Site{URL: d.APIURL, Hooks: d.URL}); err != nil {
		return nil, err
	}
	return d.settings(ctx, agent)
}

func (d *Deployment) settings(ctx context.Context, agent string) (*config.Config, error) {
	return config.NewStored(d.Store, store.Inbound, store.Private).Load(ctx, agent)
}

// Disconnect stops an agent's platforms from delivering to the deployment, where their APIs allow.
func (d *Deployment) Disconnect(ctx context.Context, agent string, platforms []platform.Description) error {
	cfg, err := d.settings(ctx, agent)
	if err != nil {
		return err
	}
	for _, p := range platforms {
		if p.Unregister == nil || !p.Begun(cfg.Env) {
			continue
		}
		if problem := p.Unregister(ctx, cfg, d.HookURL(agent, p.Name)); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.Title, problem))
		}
	}
	return err
}
