package cloud

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"talaria/shared/config"
	"talaria/shared/store"
)

// Each shelf's key is a parameter on that shelf, so the grants that guard the one guard the other. No agent can have this name.
const keyHolder, keyName = "_hosted", "KEY"

// secrets keeps the host's own variables in SSM, and seals those of other agents in the table,
// since a region has only 10,000 free parameters and serves 40 reads a second.
type secrets struct {
	own    *parameters
	hosted sealed
	// keys holds a []byte for each store.Shelf that has been needed. A key never changes.
	keys sync.Map
}

func newSecrets(own *parameters, table store.Table) *secrets {
	s := &secrets{own: own}
	s.hosted = sealed{table, s.key}
	return s
}

func (s *secrets) of(agent string) store.Secrets {
	if agent == config.MainAgent || agent == keyHolder {
		return s.own
	}
	return s.hosted
}

func (s *secrets) Read(ctx context.Context, agent string, shelf store.Shelf) (map[string]string, error) {
	return s.of(agent).Read(ctx, agent, shelf)
}

func (s *secrets) Set(ctx context.Context, agent string, shelf store.Shelf, name, value string) error {
	return s.of(agent).Set(ctx, agent, shelf, name, value)
}

func (s *secrets) Delete(ctx context.Context, agent string, shelf store.Shelf, name string) error {
	return s.of(agent).Delete(ctx, agent, shelf, name)
}

// DeleteKeys removes the keys from a deployment's secrets, which makes any sealed variable unreadable, in backups too.
func DeleteKeys(ctx context.Context, from store.Secrets) error {
	return errors.Join(from.Delete(ctx, keyHolder, store.Inbound, keyName), from.Delete(ctx, keyHolder, store.Private, keyName))
}

func (s *secrets) key(ctx context.Context, shelf store.Shelf, create bool) ([]byte, error) {
	if key, ok := s.keys.Load(shelf); ok {
		return key.([]byte), nil
	}
	stored, err := s.own.Read(ctx, keyHolder, shelf)
	if err != nil {
		return nil, err
	}
	path, text := s.own.shelfPath(keyHolder, shelf)+"/"+keyName, stored[keyName]
	if text == "" && !create {
		return nil, fmt.Errorf("the parameter %s is missing, and hosted agents' variables cannot be read without it", path)
	}
	if text == "" {
		var fresh [32]byte
		_, _ = rand.Read(fresh[:]) // It cannot fail.
		text = hex.EncodeToString(fresh[:])
		if first, err := s.own.setOnce(ctx, keyHolder, shelf, keyName, text); err != nil {
			return nil, err
		} else if !first {
			return nil, fmt.Errorf("another process has just made %s: %w", path, store.ErrConflict)
		}
	}
	key, err := hex.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("the parameter %s is damaged", path)
	}
	s.keys.Store(shelf, key)
	return key, nil
}
