package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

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

// catalogue is the stored copy of a provider's list of models.
type catalogue struct {
	Fetched time.Time        `json:"fetched"`
	Models  map[string]facts `json:"models"`
}

type cachedCatalogue struct {
	models map[string]facts
	// next is when to look again. loaded closes when the first look ends.
	next   time.Time
	loaded chan struct{}
}

func (s *Service) listed(r route) facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached := s.catalogues[r.ID]; cached != nil {
		return cached.models[r.Model]
	}
	return facts{}
}

// warmCatalogue keeps the catalogue fresh in the background. It waits only
// for a process's first look, and only if the meter would otherwise have no price.
func (s *Service) warmCatalogue(ctx context.Context, r route) {
	if !r.catalogue {
		return
	}
	loaded := s.refreshCatalogue(ctx, r)
	if s.meter != nil && s.factsOf(r).Price == nil {
		select {
		case <-loaded:
		case <-ctx.Done():
		}
	}
}

func (s *Service) refreshCatalogue(ctx context.Context, r route) (loaded <-chan struct{}) {
	s.mu.Lock()
	cached := cmp.Or(s.catalogues[r.ID], &cachedCatalogue{loaded: make(chan struct{})})
	first, due := cached.next.IsZero(), !cached.next.After(time.Now())
	if due {
		s.catalogues[r.ID], cached.next = cached, time.Now().Add(catalogueRetry)
	}
	s.mu.Unlock()
	if due {
		s.background(ctx, func(ctx context.Context) {
			found := s.loadCatalogue(ctx, r)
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

// loadCatalogue prefers a fresh stored copy, then the provider, then a stale copy.
func (s *Service) loadCatalogue(ctx context.Context, r route) catalogue {
	key := store.Key{Partition: store.Partition(s.config.Agent, "model-catalogue"), Sort: r.ID}
	stored, _, err := store.Load[catalogue](ctx, s.table, key)
	if err == nil && time.Since(stored.Fetched) < catalogueLife {
		return stored
	}
	models, err := s.fetchCatalogue(ctx, r)
	if err == nil {
		stored = catalogue{Fetched: time.Now(), Models: models}
		err = s.table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(stored)}))
	}
	if err != nil {
		slog.DebugContext(ctx, "refresh the model catalogue", "provider", r.ID, "error", r.detail(err))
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
	ctx, cancel := context.WithTimeout(ctx, catalogueTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, wire.Join(r.BaseURL, "/models"), nil)
	if err != nil {
		return nil, err
	}
	for name, value := range wire.Bearer(cmp.Or(r.keys...)) {
		request.Header.Set(name, value)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var list struct {
		Data []json.RawMessage `json:"data"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxCatalogueBytes)).Decode(&list); err != nil || len(list.Data) == 0 {
		return nil, errors.Join(fmt.Errorf("HTTP %d with no list of models", response.StatusCode), err)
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
		<-s.refreshCatalogue(ctx, r)
		s.mu.Lock()
		names = slices.Collect(maps.Keys(s.catalogues[p.ID].models))
		s.mu.Unlock()
	}
	for line := range strings.Lines(knownModels) {
		if row, ok := strings.CutPrefix(line, p.ID+":"); ok {
			names = append(names, strings.Fields(row)[0])
		}
	}
	if p.Model != "" {
		names = append(names, p.Model)
	}
	slices.Sort(names)
	var all []Description
	for _, p.Model = range slices.Compact(names) {
		r := route{Preset: p, name: p.ID + ":" + p.Model}
		known := s.factsOf(r)
		all = append(all, Description{Name: r.name, Window: known.Window, Price: known.Price})
	}
	return all, nil
}
