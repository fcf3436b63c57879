// Package web has the tools that search the web and read its pages.
package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"talaria/shared/base/clip"
	"talaria/shared/config"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const (
	toolset         = "web"
	searchName      = "web_search"
	maxQuery        = 400
	maxHits         = 20
	maxTurnSearches = 50
)

// Search searches with the service that the settings choose.
type Search struct {
	Backend string
	Env     config.Env
	Client  *http.Client
	Meter   service.Meter
}

type hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Position    int    `json:"position"`
}

type searchArguments struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty" jsonschema:"Default 5"`
}

// Tool is web_search.
func (s Search) Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: searchName, Toolset: toolset, Repeatable: true, Parallel: true,
		Description: "Search the web for titles, addresses and snippets.",
	}, s.run)
}

func (s Search) run(ctx context.Context, call tool.Call, in searchArguments) (tool.Result, error) {
	query := strings.TrimSpace(in.Query)
	if query == "" || utf8.RuneCountInString(query) > maxQuery {
		return tool.Result{}, fmt.Errorf("the query must have 1 to %d characters", maxQuery)
	}
	if searchesSoFar(call) >= maxTurnSearches {
		return tool.Result{}, fmt.Errorf("a turn may search %d times; answer from what you have found", maxTurnSearches)
	}
	chosen, err := s.engine()
	if err != nil {
		return tool.Result{}, err
	}
	limit := service.Within(in.Limit, 5, maxHits)
	hits, err := service.Paid(ctx, s.Meter, call.Scene, service.Charge{Name: chosen.id + ":search", Purpose: "search", Units: 1}, func() ([]hit, error) {
		return chosen.search(ctx, chosen.api(s.Env, s.Client), query, limit)
	})
	if err != nil {
		return tool.Result{}, err
	}
	var out struct {
		Success bool `json:"success"`
		Data    struct {
			Web []hit `json:"web"`
		} `json:"data"`
	}
	out.Success, out.Data.Web = true, []hit{}
	for _, h := range hits {
		if h.URL != "" && len(out.Data.Web) < limit {
			out.Data.Web = append(out.Data.Web, hit{clip.Runes(squeeze(h.Title), 200), h.URL, clip.Runes(squeeze(h.Description), 600), len(out.Data.Web) + 1})
		}
	}
	result, err := tool.JSON(out)
	result.Taint = "a web search"
	return result, err
}

func searchesSoFar(call tool.Call) int {
	count := 0
	for _, entry := range slices.Backward(call.History) {
		if entry.Opens {
			break
		}
		if entry.Tool == searchName {
			count++
		}
	}
	return count
}

func (s Search) engine() (engine, error) {
	for _, e := range engines() {
		switch set := e.configured(s.Env); {
		case s.Backend == e.id && !set:
			return e, fmt.Errorf("web.backend is %s, but %s is not set", e.id, e.needs)
		case s.Backend == e.id, set && (s.Backend == "" || s.Backend == "auto"):
			return e, nil
		}
	}
	return engine{}, errors.New("web.backend names no search service")
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
