package llm

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	"talaria/shared/model"
)

// assumedWindow is for a model of which nothing is known. If it is too large, the provider's refusal says so.
const assumedWindow = 128_000

//go:embed known.tsv
var knownModels string

// facts are a model's limits, in tokens, and its price. Each is zero if unknown.
type facts struct {
	Window    int          `json:"window,omitempty"`
	MaxOutput int          `json:"max_output,omitempty"`
	Price     *model.Price `json:"price,omitempty"`
}

// factsOf takes each fact from the settings, else the provider's catalogue, else the built-in list.
func (s *Service) factsOf(r route) facts {
	listed, builtIn := s.listed(r), builtInFacts(r)
	f := facts{
		Window:    cmp.Or(max(r.window, 0), listed.Window, builtIn.Window, assumedWindow),
		MaxOutput: cmp.Or(listed.MaxOutput, builtIn.MaxOutput),
		Price:     cmp.Or(listed.Price, builtIn.Price),
	}
	if f.Price != nil && r.cacheTTL(s.config.PromptCaching.CacheTTL) == "1h" {
		price := *f.Price
		price.CacheWrite = 2 * price.Input
		f.Price = &price
	}
	if price, ok := s.config.Prices[r.name]; ok {
		f.Price = &price
	}
	return f
}

func builtInFacts(r route) facts {
	name := r.name
	switch r.ID {
	case "demo":
		return facts{Price: &model.Price{}}
	case "azure":
		name = "openai:" + r.Model
	case "bedrock":
		if _, rest, ok := strings.Cut(r.Model, ".anthropic."); ok {
			name = "bedrock:anthropic." + rest
		}
	}
	for line := range strings.Lines(knownModels) {
		if id, row, _ := strings.Cut(line, "\t"); id == name || undated(id) == name {
			f, _ := parseFacts(row) // A test parses every row.
			return f
		}
	}
	return facts{}
}

// undated turns claude-haiku-4-5-20251001 into its alias, claude-haiku-4-5.
func undated(id string) string {
	if cut := len(id) - len("-20251001"); cut > 0 && strings.HasPrefix(id[cut:], "-20") {
		return id[:cut]
	}
	return id
}

func parseFacts(row string) (facts, error) {
	f := facts{Price: &model.Price{}}
	_, err := fmt.Sscan(row, &f.Window, &f.MaxOutput, &f.Price.Input, &f.Price.Output, &f.Price.CacheRead, &f.Price.CacheWrite)
	return f, err
}
