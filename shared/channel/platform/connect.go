package platform

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"time"

	"talaria/shared/config"
)

// Connect registers a platform whose credentials were checked, and returns what is left to do by hand.
// The variables that it learns or makes go to the registration's store, and into cfg, which must be the caller's own.
func (d Description) Connect(ctx context.Context, cfg *config.Config, identity Identity, r Registration) (string, error) {
	added := map[string]string{}
	maps.Copy(added, identity.Learned)
	for _, variable := range d.Variables {
		if variable.Generated && r.URL != "" && cfg.Env[variable.Name] == "" {
			added[variable.Name] = rand.Text() + rand.Text()
		}
	}
	for name, value := range added {
		if value == "" || cfg.Env[name] == value {
			continue
		}
		cfg.Env[name] = value
		if err := r.Store.Secrets.Set(ctx, cfg.Agent, Declare(d).ShelfOf(name), name, value); err != nil {
			return "", err
		}
	}
	if d.Poll != nil && r.Cloud != nil {
		// By then every worker has the new settings.
		if err := SchedulePoll(ctx, r.Store, cfg.Agent, d.Name, time.Now().Add(time.Minute)); err != nil {
			return "", err
		}
	}
	if d.Register == nil {
		return "", nil
	}
	instructions, err := d.Register(ctx, cfg, r)
	if err != nil {
		return "", fmt.Errorf("register with %s: %w", d.Title, err)
	}
	return instructions, nil
}
