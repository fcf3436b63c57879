package llm

import (
	"cmp"
	_ "embed"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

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
	// Retires is a date, as in 2027-01-31.
	Retires string `json:"retires,omitempty"`
	// assumed means that Price is not the model's own, but its provider's dearest.
	assumed bool
}

// priceList holds facts by "provider:model".
type priceList map[string]facts

var builtInList = sync.OnceValue(func() priceList {
	list := priceList{}
	for line := range strings.Lines(knownModels) {
		if name, row, _ := strings.Cut(line, "\t"); !strings.HasPrefix(name, "#") {
			list[name], _ = parseFacts(row) // A test parses every row.
		}
	}
	return list
})

// factsOf takes each fact from the settings, else the provider's catalogue, else the newest price list that has the model.
func (s *Service) factsOf(r route) facts {
	listed, refreshed := s.cached(r.ID)[r.Model], priceList(s.cached(priceListID(r.ID)))
	known, ok := refreshed.find(r.ID, r.Model)
	if !ok {
		known, _ = builtInList().find(r.ID, r.Model)
	}
	f := facts{
		Window:    cmp.Or(max(r.window, 0), listed.Window, known.Window, assumedWindow),
		MaxOutput: cmp.Or(listed.MaxOutput, known.MaxOutput),
		Price:     cmp.Or(listed.Price, known.Price),
		Retires:   known.Retires,
	}
	if f.Price == nil {
		f.Price = dearest(r.ID, builtInList(), refreshed)
		f.assumed = f.Price != nil
	}
	if f.Price != nil && r.cacheTTL(s.config.PromptCaching.CacheTTL) == "1h" {
		price := *f.Price
		price.CacheWrite = 2 * price.Input
		f.Price = &price
	}
	if price, ok := s.config.Prices[r.name]; ok {
		f.Price, f.assumed = &price, false
	}
	return f
}

// resells reports whether a provider offers the makers' models under names such as anthropic/claude-sonnet-5.
func resells(provider string) bool { return provider == "openrouter" || provider == "nous" }

// regionalSurcharge is what Bedrock adds for a profile that keeps a request within one geography.
const regionalSurcharge = 1.1

func (l priceList) find(provider, name string) (facts, bool) {
	if f, ok := l[provider+":"+name]; ok {
		return f, true
	}
	switch maker, rest, _ := strings.Cut(name, "/"); {
	case provider == "demo":
		return facts{Price: &model.Price{}}, true
	case provider == "azure":
		return l.find("openai", name)
	case resells(provider) && maker == "anthropic":
		return l.find(maker, strings.ReplaceAll(rest, ".", "-"))
	case resells(provider) && maker == "openai":
		return l.find(maker, rest)
	case provider == "bedrock" && strings.HasPrefix(name, "arn:") && rest != "":
		return l.find(provider, rest)
	case provider == "bedrock":
		_, plain, _ := strings.Cut(name, ".")
		f, ok := l["bedrock:global."+plain]
		if ok {
			f.Price = new(scaled(*f.Price, regionalSurcharge))
			return f, true
		}
		f, ok = l["bedrock:"+plain]
		return f, ok
	}
	return facts{}, false
}

// scaled multiplies a price, and rounds it to a millionth of a dollar.
func scaled(p model.Price, by float64) model.Price {
	round := func(dollars float64) float64 { return math.Round(dollars*by*1e6) / 1e6 }
	return model.Price{Input: round(p.Input), Output: round(p.Output), CacheRead: round(p.CacheRead), CacheWrite: round(p.CacheWrite)}
}

// dearest is the most that a provider asks for each kind of token, among the models that it still
// offers. It is nil for a provider that the lists do not have, such as a server of one's own.
func dearest(provider string, lists ...priceList) *model.Price {
	var most model.Price
	today := time.Now().Format(time.DateOnly)
	for _, list := range lists {
		for name, f := range list {
			seller, _, _ := strings.Cut(name, ":")
			sold := seller == provider || (resells(provider) && (seller == "anthropic" || seller == "openai"))
			if p := f.Price; sold && p != nil && (f.Retires == "" || f.Retires > today) {
				most = model.Price{
					Input: max(most.Input, p.Input), Output: max(most.Output, p.Output),
					CacheRead: max(most.CacheRead, p.CacheRead), CacheWrite: max(most.CacheWrite, p.CacheWrite, p.Input),
				}
			}
		}
	}
	if most.Input == 0 {
		return nil
	}
	return &most
}

// parseFacts avoids fmt's scanner, which would add milliseconds to every start.
func parseFacts(row string) (f facts, err error) {
	columns := append(strings.Fields(row), "")
	var n [6]float64
	if len(columns) <= len(n) {
		return f, errors.New("too few columns")
	}
	for i := range n {
		if n[i], err = strconv.ParseFloat(columns[i], 64); err != nil {
			return f, err
		}
	}
	price := model.Price{Input: n[2], Output: n[3], CacheRead: n[4], CacheWrite: n[5]}
	return facts{Window: int(n[0]), MaxOutput: int(n[1]), Price: &price, Retires: columns[len(n)]}, nil
}
