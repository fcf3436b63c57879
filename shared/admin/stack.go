package admin

import (
	"context"
	"fmt"
	"slices"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/skill"
	"talaria/shared/store"
)

// Stack is the Site on AWS. Its settings are the truth, and are edited in memory.
type Stack struct {
	// Name says which stack it is, for people.
	Name     string
	Storage  store.Store
	Declared config.Catalog
	Cloud    platform.Cloud
	// Home is the one that it was deployed from, and is nil in a function. Its copy of
	// an agent gets each edit too, since the relay and `--local` read that.
	Home *config.Home
}

func (s Stack) String() string { return s.Name }

func (s Stack) Store() (store.Store, error) { return s.Storage, nil }

// Load keeps nothing, so that it shows an edit at once.
func (s Stack) Load(ctx context.Context, agent string) (*config.Config, error) {
	return config.NewStored(s.Storage, store.Inbound, store.Private).Declaring(s.Declared).Load(ctx, agent)
}

func (s Stack) Agents(ctx context.Context) ([]string, error) {
	return config.StoredAgents(ctx, s.Storage.Table)
}

func (s Stack) Draft(ctx context.Context, agent string) (*config.Draft, error) {
	return config.StoredDraft(ctx, s.Storage, s.Declared, agent)
}

func (s Stack) Edit(ctx context.Context, agent string, change func(*config.Draft) error) error {
	if _, err := s.Load(ctx, agent); err != nil {
		return err
	}
	if err := config.EditStored(ctx, s.Storage, s.Declared, agent, change); err != nil || s.Home == nil || !slices.Contains(s.Home.Agents(), agent) {
		return err
	}
	err := s.Home.Edit(agent, change)
	if err == nil {
		err = config.NoteAgreement(ctx, s.Home, agent, s.Storage)
	}
	if err != nil {
		return fmt.Errorf("the stack has the change, but the copy in %s does not: %w", s.Home.AgentDir(agent), err)
	}
	return nil
}

func (s Stack) Create(ctx context.Context, agent string, change func(*config.Draft) error) error {
	if err := config.EditStored(ctx, s.Storage, s.Declared, agent, change); err != nil {
		return err
	}
	// No function may make this key.
	_, err := skill.EnsureKey(ctx, s.Storage.Secrets, agent)
	return err
}

func (s Stack) Remove(ctx context.Context, agent string) error {
	if err := s.RemoveFiles(agent, ""); err != nil {
		return err
	}
	return config.Unlist(ctx, s.Storage.Table, agent)
}

// RemoveFiles has only the cache to clear: a stack's workspaces are blobs.
func (s Stack) RemoveFiles(_, _ string) error {
	if s.Home == nil {
		return nil
	}
	return clearCache(s.Home)
}

func (s Stack) Route(ctx context.Context, cfg *config.Config, p platform.Description) (platform.Registration, error) {
	route, err := recordedRoute(ctx, s.Storage, cfg.Agent, p.Name)
	route.Cloud = &s.Cloud
	return route, err
}
