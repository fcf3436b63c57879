package admin

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/sandbox"
	"talaria/shared/store"
)

// Home is the Site on this machine.
type Home struct {
	*config.Home
	// OpenStore is called only by operations that need records, so that the others make no database.
	OpenStore func() (store.Store, error)
}

func (h Home) String() string { return h.Database() }

func (h Home) Store() (store.Store, error) { return h.OpenStore() }

func (h Home) Agents(context.Context) ([]string, error) { return h.Home.Agents(), nil }

func (h Home) Draft(_ context.Context, agent string) (*config.Draft, error) {
	return h.Home.Draft(agent)
}

func (h Home) Edit(_ context.Context, agent string, change func(*config.Draft) error) error {
	return h.Home.Edit(agent, change)
}

func (h Home) Create(_ context.Context, agent string, change func(*config.Draft) error) error {
	if err := h.Home.Edit(agent, change); err != nil {
		return err
	}
	return os.MkdirAll(h.AgentDir(agent), 0o700)
}

func (h Home) Remove(_ context.Context, agent string) error {
	err := errors.Join(clearCache(h.Home), os.RemoveAll(h.Workspace(agent)))
	for _, own := range []string{"config.yaml", ".env", "SOUL.md", "chat_history"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(h.AgentDir(agent), own)))
	}
	if err != nil || agent == config.MainAgent {
		return err
	}
	return os.RemoveAll(h.AgentDir(agent))
}

func (h Home) RemoveFiles(agent, scope string) error {
	return errors.Join(clearCache(h.Home), os.RemoveAll(filepath.Join(h.Workspace(agent), sandbox.Place{Scope: scope}.Slug())))
}

func clearCache(home *config.Home) error { return os.RemoveAll(filepath.Join(home.Dir, "cache")) }

func (h Home) Route(ctx context.Context, cfg *config.Config, p platform.Description) (platform.Registration, error) {
	st, err := h.Store()
	if url := cfg.Env[webhookVariable(p)]; err != nil || url != "" {
		return platform.Registration{URL: url, Store: st}, err
	}
	return recordedRoute(ctx, st, cfg.Agent, p.Name)
}
