package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/wire"
)

const (
	publicPriceList   = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"
	maxPriceListBytes = 32 << 20
	priceListRest     = 6 * time.Hour
	// leastLife is how long a default must still have when the built-in list is made.
	leastLife = 90 * 24 * time.Hour
)

// listedProviders gives our id for each provider in LiteLLM's list. Hugging Face passes on
// the prices of the host that a name ends with, and of those only Together lists the same names.
var listedProviders = map[string]string{
	"anthropic": "anthropic", "openai": "openai", "gemini": "gemini", "deepseek": "deepseek", "xai": "xai", "dashscope": "alibaba",
	"zai": "zai", "moonshot": "kimi", "minimax": "minimax", "fireworks_ai": "fireworks", "azure": "azure", "groq": "groq",
	"mistral": "mistral", "together_ai": "huggingface", "bedrock_converse": "bedrock",
}

type perToken struct {
	Input      float64 `json:"input_cost_per_token"`
	Output     float64 `json:"output_cost_per_token"`
	CacheRead  float64 `json:"cache_read_input_token_cost"`
	CacheWrite float64 `json:"cache_creation_input_token_cost"`
}

// listedModel is an entry of LiteLLM's list.
type listedModel struct {
	perToken
	Provider  string     `json:"litellm_provider"`
	Mode      string     `json:"mode"`
	Window    int        `json:"max_input_tokens"`
	MaxOutput int        `json:"max_output_tokens"`
	Retires   string     `json:"deprecation_date"`
	Tiers     []perToken `json:"tiered_pricing"`
}

// name is the model's "provider:model", or empty for an entry that is a variant for a region or a plan.
func (m listedModel) name(key string) string {
	provider, name := listedProviders[m.Provider], strings.TrimPrefix(key, m.Provider+"/")
	switch {
	case provider == "", strings.ContainsAny(name, " \t\n*"),
		(provider == "bedrock" || provider == "azure" || provider == "openai") && strings.Contains(name, "/"),
		(provider == "fireworks" || provider == "huggingface") && !strings.Contains(name, "/"):
		return ""
	case provider == "huggingface":
		return provider + ":" + name + ":together"
	default:
		return provider + ":" + name
	}
}

// readPriceList keeps the chat models that have a window and a price. One bad entry spoils no other.
func readPriceList(data []byte) (priceList, error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, fmt.Errorf("read the price list: %w", err)
	}
	list := priceList{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var m listedModel
		if json.Unmarshal(entries[key], &m) != nil || (m.Mode != "chat" && m.Mode != "responses") || m.name(key) == "" {
			continue
		}
		if m.Input == 0 && len(m.Tiers) > 0 {
			m.perToken = m.Tiers[0]
		}
		if _, err := time.Parse(time.DateOnly, m.Retires); err != nil {
			m.Retires = ""
		}
		const absurd = 10_000 // Dollars for a million tokens: the mark of a price in the wrong unit.
		p := scaled(model.Price(m.perToken), 1e6)
		if m.Window > 0 && min(p.Input, p.Output) > 0 && min(p.CacheRead, p.CacheWrite) >= 0 && max(p.Input, p.Output, p.CacheRead, p.CacheWrite) < absurd {
			list[m.name(key)] = facts{Window: m.Window, MaxOutput: max(m.MaxOutput, 0), Price: &p, Retires: m.Retires}
		}
	}
	return list, nil
}

func priceListID(provider string) string { return "prices/" + provider }

// followsPriceList is false for a provider that is reached through a proxy, unless the list has an
// address of its own too: whoever routes the models that way may not want the agent on the open internet.
func (s *Service) followsPriceList(r route) bool {
	settings := s.config.PriceList
	if s.meter == nil || !config.On(settings.Refresh) || !slices.Contains(slices.Collect(maps.Values(listedProviders)), r.ID) {
		return false
	}
	address, _ := url.Parse(r.BaseURL) // A route's address has been checked.
	direct := slices.ContainsFunc(Presets(), func(p Preset) bool { return p.ID == r.ID && p.BaseURL == strings.TrimRight(r.BaseURL, "/") })
	// The AWS SDK takes these from the process, whatever the agent's own variables say.
	if r.mode == bedrockMode && os.Getenv("AWS_ENDPOINT_URL")+os.Getenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME") != "" {
		direct = false
	}
	return settings.URL != "" || direct || strings.HasSuffix(address.Hostname(), ".azure.com")
}

// fetchPriceList keeps one provider's part of the list, which is small enough for one item of the table.
func (s *Service) fetchPriceList(ctx context.Context, r route) (map[string]facts, error) {
	response, err := httpcall.Do(ctx, s.http, httpcall.Request{URL: cmp.Or(s.config.PriceList.URL, publicPriceList), MaxBytes: maxPriceListBytes})
	if err != nil {
		return nil, err
	}
	list, err := readPriceList(response.Body)
	maps.DeleteFunc(list, func(name string, _ facts) bool { return !strings.HasPrefix(name, r.ID+":") })
	if !response.OK() || len(list) == 0 {
		return nil, errors.Join(fmt.Errorf("HTTP %d with no prices for %s", response.Status, r.ID), err)
	}
	return list, nil
}

// MakeBuiltInList turns LiteLLM's list into the text of known.tsv. A model that has left that list keeps its
// last row, for those who still use it. The error names each default that is missing or near its end.
func MakeBuiltInList(data []byte, origin string, now time.Time) (string, error) {
	fresh, err := readPriceList(data)
	if err != nil {
		return "", err
	}
	all := maps.Clone(builtInList())
	maps.Copy(all, fresh)
	var out strings.Builder
	fmt.Fprintf(&out, "# Made by `make prices` on %s, from the list in %s (MIT licence).\n", now.Format(time.DateOnly), origin)
	out.WriteString("# Prices are dollars for a million tokens. A cache price of 0 means that of input.\n")
	out.WriteString("# provider:model\twindow\tmax output\tinput\toutput\tcache read\tcache write\tretires\n")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		f, p := all[name], all[name].Price
		row := fmt.Sprintf("%s\t%d\t%d\t%g\t%g\t%g\t%g\t%s", name, f.Window, f.MaxOutput, p.Input, p.Output, p.CacheRead, p.CacheWrite, f.Retires)
		out.WriteString(strings.TrimSpace(row) + "\n")
	}
	return out.String(), checkDefaults(fresh, now)
}

// checkDefaults asks a long life of each default, and of its successors only that they are still there.
func checkDefaults(list priceList, now time.Time) error {
	var faults []error
	for _, p := range Presets() {
		until := now.Add(leastLife)
		for _, name := range append([]string{p.Model}, p.successors...) {
			switch f, ok := list.find(p.ID, name); {
			case name == "":
			case !ok:
				faults = append(faults, fmt.Errorf("%s:%s is not in the list; choose another in presets.go", p.ID, name))
			case f.Retires != "" && f.Retires < until.Format(time.DateOnly):
				faults = append(faults, fmt.Errorf("%s:%s retires on %s; choose another in presets.go", p.ID, name, f.Retires))
			}
			until = now
		}
	}
	return errors.Join(faults...)
}

// CheckListed is the same check for models of other kinds, which go by their names in LiteLLM's list.
func CheckListed(data []byte, names []string, now time.Time) error {
	entries, err := wire.Decode[map[string]listedModel](data)
	for _, name := range names {
		if m, ok := entries[name]; !ok || (m.Retires != "" && m.Retires < now.Add(leastLife).Format(time.DateOnly)) {
			err = errors.Join(err, fmt.Errorf("the default %s is not in the list, or retires soon", name))
		}
	}
	return err
}
