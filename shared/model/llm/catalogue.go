package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/wire"
	"talaria/shared/store"
)

const (
	catalogueLife     = 24 * time.Hour
	catalogueRetry    = 10 * time.Minute
	catalogueTimeout  = 5 * time.Second
	maxCatalogueBytes = 16 << 20
)

// catalogue is the stored copy of a list of models: a provider's own, or its part of the public price list.
type catalogue struct {
	Fetched time.Time        `json:"fetched"`
	Models  map[string]facts `json:"models"`
	// Failed is when a newer copy last could not be had.
	Failed time.Time `json:"failed,omitzero"`
}

type cachedCatalogue struct {
	models map[string]facts
	// next is when to look again. loaded closes when the first look ends.
	next   time.Time
	loaded chan struct{}
}

// source is where a catalogue comes from.
type source struct {
	id    string
	fetch func(context.Context, route) (map[string]facts, error)
	// rest is how long all workers leave it alone after a failure.
	rest time.Duration
}

// cached must not be changed.
func (s *Service) cached(id string) map[string]facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached := s.catalogues[id]; cached != nil {
		return cached.models
	}
	return nil
}

// warmCatalogues keeps a provider's catalogues fresh in the background. It waits only
// for a process's first look, and only if the meter would otherwise not have the model's price.
func (s *Service) warmCatalogues(ctx context.Context, r route) {
	var looks []<-chan struct{}
	if r.catalogue {
		looks = append(looks, s.refreshCatalogue(ctx, r, source{id: r.ID, fetch: s.fetchCatalogue}))
	}
	if s.followsPriceList(r) {
		looks = append(looks, s.refreshCatalogue(ctx, r, source{id: priceListID(r.ID), fetch: s.fetchPriceList, rest: priceListRest}))
	}
	for _, loaded := range looks {
		if known := s.factsOf(r); s.meter != nil && (known.Price == nil || known.assumed) {
			select {
			case <-loaded:
			case <-ctx.Done():
			}
		}
	}
}

func (s *Service) refreshCatalogue(ctx context.Context, r route, from source) (loaded <-chan struct{}) {
	s.mu.Lock()
	cached := cmp.Or(s.catalogues[from.id], &cachedCatalogue{loaded: make(chan struct{})})
	first, due := cached.next.IsZero(), !cached.next.After(time.Now())
	if due {
		s.catalogues[from.id], cached.next = cached, time.Now().Add(catalogueRetry)
	}
	s.mu.Unlock()
	if due {
		s.background(ctx, func(ctx context.Context) {
			found := s.loadCatalogue(ctx, r, from)
			s.mu.Lock()
			defer s.mu.Unlock()
			if found.Models != nil {
				cached.models = found.Models
			}
			if expiry := found.Fetched.Add(catalogueLife); expiry.After(cached.next) {
				cached.next = expiry
			}
			if first {
				close(cached.loaded)
			}
		})
	}
	return cached.loaded
}

// loadCatalogue prefers a fresh stored copy, then the source, then a stale copy.
func (s *Service) loadCatalogue(ctx context.Context, r route, from source) catalogue {
	key := store.Key{Partition: store.Partition(s.config.Agent, "model-catalogue"), Sort: from.id}
	stored, _, loadErr := store.Load[catalogue](ctx, s.table, key)
	if loadErr == nil && (time.Since(stored.Fetched) < catalogueLife || time.Since(stored.Failed) < from.rest) {
		return stored
	}
	fetching, cancel := context.WithTimeout(ctx, catalogueTimeout)
	defer cancel()
	models, err := from.fetch(fetching, r)
	if err == nil {
		stored = catalogue{Fetched: time.Now(), Models: models}
		err = s.table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(stored)}))
	} else if from.rest > 0 && loadErr == nil {
		stored.Failed = time.Now()
		err = errors.Join(err, s.table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(stored)})))
	}
	if err != nil {
		slog.DebugContext(ctx, "refresh a list of models", "list", from.id, "error", r.detail(err))
	}
	return stored
}

// listing is an entry of GET /models, with the fields of OpenRouter, Nous, Groq and Mistral.
type listing struct {
	ID               string `json:"id"`
	ContextLength    int    `json:"context_length"`
	ContextWindow    int    `json:"context_window"`
	MaxContextLength int    `json:"max_context_length"`
	MaxOutput        int    `json:"max_completion_tokens"`
	TopProvider      struct {
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	// Pricing is in dollars for one token.
	Pricing struct {
		Input      json.Number `json:"prompt"`
		Output     json.Number `json:"completion"`
		CacheRead  json.Number `json:"input_cache_read"`
		CacheWrite json.Number `json:"input_cache_write"`
	} `json:"pricing"`
}

func (s *Service) fetchCatalogue(ctx context.Context, r route) (map[string]facts, error) {
	response, err := httpcall.Do(ctx, s.http, httpcall.Request{
		URL: wire.Join(r.BaseURL, "/models"), Header: httpcall.Bearer(cmp.Or(r.keys...)), MaxBytes: maxCatalogueBytes,
	})
	if err != nil {
		return nil, err
	}
	var list struct {
		Data []json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(response.Body, &list); err != nil || len(list.Data) == 0 {
		return nil, errors.Join(fmt.Errorf("HTTP %d with no list of models", response.Status), err)
	}
	models := map[string]facts{}
	for _, entry := range list.Data {
		var l listing
		if json.Unmarshal(entry, &l) == nil && l.ID != "" {
			models[l.ID] = l.facts()
		}
	}
	return models, nil
}

func (l listing) facts() facts {
	f := facts{Window: max(l.ContextLength, l.ContextWindow, l.MaxContextLength, 0), MaxOutput: max(l.MaxOutput, l.TopProvider.MaxOutput, 0)}
	perMillion := func(n json.Number) float64 {
		perToken, _ := n.Float64() // A missing cache price is zero.
		return float64(int64(perToken*1e12+0.5)) / 1e6
	}
	p := model.Price{
		Input: perMillion(l.Pricing.Input), Output: perMillion(l.Pricing.Output),
		CacheRead: perMillion(l.Pricing.CacheRead), CacheWrite: perMillion(l.Pricing.CacheWrite),
	}
	// A router that picks the model later lists a price of -1.
	if l.Pricing.Input != "" && min(p.Input, p.Output, p.CacheRead, p.CacheWrite) >= 0 {
		f.Price = &p
	}
	return f
}

// Catalogue describes the models that are known of a provider, asking it if it has a catalogue and a key.
func (s *Service) Catalogue(ctx context.Context, provider string) ([]Description, error) {
	p, err := s.providerFor(provider, "")
	if err != nil {
		return nil, err
	}
	var names []string
	if r, err := s.resolve(config.ModelChoice{Provider: p.ID}); err == nil && r.catalogue {
		<-s.refreshCatalogue(ctx, r, source{id: r.ID, fetch: s.fetchCatalogue})
		names = slices.Collect(maps.Keys(s.cached(p.ID)))
	}
	today := time.Now().Format(time.DateOnly)
	for name, known := range builtInList() {
		if own, ok := strings.CutPrefix(name, p.ID+":"); ok && (known.Retires == "" || known.Retires > today) {
			names = append(names, own)
		}
	}
	if p.Model != "" {
		names = append(names, p.Model)
	}
	slices.Sort(names)
	var all []Description
	for _, p.Model = range slices.Compact(names) {
		all = append(all, s.describe(route{Preset: p, name: p.ID + ":" + p.Model}))
	}
	return all, nil
}
