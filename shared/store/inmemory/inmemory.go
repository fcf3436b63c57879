// Package inmemory implements every service of package store in memory, for tests.
//
// It starts no goroutine and delivers nothing by itself, so it works under
// testing/synctest: a test takes the doorbells, alarms and events when it likes.
package inmemory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"talaria/shared/store"
)

// Memory is a store, plus the means to take what it would deliver.
type Memory struct {
	store.Store
	signals *signals
}

// New returns an empty store.
func New() *Memory {
	s := &signals{}
	return &Memory{signals: s, Store: store.Store{
		Table:   &table{partitions: map[string]map[string]store.Item{}},
		Blobs:   &blobs{byName: map[string]store.Blob{}},
		Queue:   s,
		Timers:  s,
		Bus:     s,
		Secrets: &secrets{shelves: map[shelfKey]map[string]string{}},
	}}
}

// TakeDoorbells removes and returns the pending doorbells, oldest first.
func (m *Memory) TakeDoorbells() []store.Doorbell {
	m.signals.mu.Lock()
	defer m.signals.mu.Unlock()
	taken := m.signals.doorbells
	m.signals.doorbells = nil
	return taken
}

// TakeEvents removes and returns the published events, oldest first.
func (m *Memory) TakeEvents() []store.Event {
	m.signals.mu.Lock()
	defer m.signals.mu.Unlock()
	taken := m.signals.events
	m.signals.events = nil
	return taken
}

// TakeAlarms fires the timers that are due at now, earliest first.
func (m *Memory) TakeAlarms(now time.Time) []store.Alarm {
	s := m.signals
	s.mu.Lock()
	defer s.mu.Unlock()
	var taken []store.Alarm
	for len(s.timers) > 0 && !s.timers[0].at.After(now) {
		taken = append(taken, store.Alarm{Format: store.Format, Key: s.timers[0].key})
		s.timers = s.timers[1:]
	}
	return taken
}

// NextTimer returns the time of the earliest timer, if there is one.
func (m *Memory) NextTimer() (time.Time, bool) {
	m.signals.mu.Lock()
	defer m.signals.mu.Unlock()
	if len(m.signals.timers) == 0 {
		return time.Time{}, false
	}
	return m.signals.timers[0].at, true
}

type timer struct {
	key store.Key
	at  time.Time
}

type signals struct {
	mu        sync.Mutex
	doorbells []store.Doorbell
	timers    []timer // earliest first
	events    []store.Event
}

// locked runs change unless the caller has given up, as a real service would.
func locked(ctx context.Context, mu *sync.Mutex, change func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	return change()
}

func (s *signals) Ring(ctx context.Context, bell store.Doorbell) error {
	bell.Format, bell.Errand = store.Format, false
	return locked(ctx, &s.mu, func() error {
		s.doorbells = append(s.doorbells, bell)
		return nil
	})
}

func (s *signals) Set(ctx context.Context, key store.Key, at time.Time) error {
	if err := key.Validate(); err != nil {
		return err
	}
	return locked(ctx, &s.mu, func() error {
		if !slices.ContainsFunc(s.timers, func(t timer) bool { return t.key == key && t.at.Equal(at) }) {
			s.timers = append(s.timers, timer{key, at})
			slices.SortStableFunc(s.timers, func(a, b timer) int { return a.at.Compare(b.at) })
		}
		return nil
	})
}

func (s *signals) Publish(ctx context.Context, event store.Event) error {
	event.Format = store.Format
	return locked(ctx, &s.mu, func() error {
		s.events = append(s.events, event)
		return nil
	})
}

type shelfKey struct {
	agent string
	shelf store.Shelf
}

type secrets struct {
	mu      sync.Mutex
	shelves map[shelfKey]map[string]string
}

func (s *secrets) Read(ctx context.Context, agent string, shelf store.Shelf) (map[string]string, error) {
	values := map[string]string{}
	return values, locked(ctx, &s.mu, func() error {
		maps.Copy(values, s.shelves[shelfKey{agent, shelf}])
		return nil
	})
}

func (s *secrets) Set(ctx context.Context, agent string, shelf store.Shelf, name, value string) error {
	if err := store.ValidateSecret(name, value); err != nil {
		return err
	}
	return locked(ctx, &s.mu, func() error {
		key := shelfKey{agent, shelf}
		if s.shelves[key] == nil {
			s.shelves[key] = map[string]string{}
		}
		s.shelves[key][name] = value
		return nil
	})
}

func (s *secrets) Delete(ctx context.Context, agent string, shelf store.Shelf, name string) error {
	return locked(ctx, &s.mu, func() error {
		delete(s.shelves[shelfKey{agent, shelf}], name)
		return nil
	})
}
