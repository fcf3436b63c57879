package admin

import (
	"context"
	"errors"
	"fmt"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/token"
	"talaria/shared/store"
)

// Site is where agents live: a Home or a Stack.
type Site interface {
	config.Source
	// String says where it is, for people.
	fmt.Stringer
	Store() (store.Store, error)
	// Agents lists main, then the others by name.
	Agents(ctx context.Context) ([]string, error)
	// Draft returns a copy of an agent's files and variables.
	Draft(ctx context.Context, agent string) (*config.Draft, error)
	// Edit saves what change does. It may call change once for each copy of the settings.
	Edit(ctx context.Context, agent string, change func(*config.Draft) error) error
	// Create is Edit for an agent that may not exist yet. It calls change once.
	Create(ctx context.Context, agent string, change func(*config.Draft) error) error
	// Remove ends an agent whose records are erased.
	Remove(ctx context.Context, agent string) error
	// RemoveFiles deletes what this machine's disk holds of a scope.
	RemoveFiles(agent, scope string) error
	// Route says where a platform should deliver an agent's messages.
	Route(ctx context.Context, cfg *config.Config, p platform.Description) (platform.Registration, error)
}

// HookPath is the route at which a platform delivers an agent's messages.
func HookPath(agent, platform string) string { return "/hooks/" + agent + "/" + platform }

// recordedRoute goes by the public address that the last deploy or `talaria serve` recorded, if there is one.
func recordedRoute(ctx context.Context, st store.Store, agent, name string) (platform.Registration, error) {
	route := platform.Registration{Store: st}
	site, err := token.Store{Table: st.Table}.Site(ctx)
	if errors.Is(err, token.ErrNoSite) {
		return route, nil
	}
	if site.Hooks != "" {
		route.URL = site.Hooks + HookPath(agent, name)
	}
	return route, err
}
