package schedule

import (
	"context"
	"os"
	"strings"
	"time"

	"talaria/shared/config"
	"talaria/shared/store"
)

// Named gives the host's zone its IANA name, which means the same on every machine. If it has none, UTC stands in.
func Named(zone *time.Location) *time.Location {
	if zone != time.Local {
		return zone
	}
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, rest, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = rest
	}
	if named, err := config.LoadZone(strings.TrimPrefix(name, ":")); err == nil && named.String() != "Etc/UTC" {
		return named
	}
	return time.UTC
}

func (s *Store) zoneKey(person string) store.Key {
	return store.Key{Partition: store.Partition(s.Conversations.Agent, "timezone"), Sort: "person:" + person}
}

// Zone is the zone that a person chose, or else the agent's.
func (s *Store) Zone(ctx context.Context, person string) (*time.Location, error) {
	name, _, err := store.Load[string](ctx, s.Conversations.Store.Table, s.zoneKey(person))
	if zone, unknown := config.LoadZone(name); unknown == nil {
		return zone, nil
	}
	return Named(s.Config.Location()), err
}

// SetZone returns the write that stores a person's zone.
func (s *Store) SetZone(person string, zone *time.Location) store.Write {
	return store.Put(store.Item{Key: s.zoneKey(person), Data: store.Encode(zone.String())})
}
