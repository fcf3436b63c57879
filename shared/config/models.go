package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talaria/shared/model"
)

// Models are the top-level keys that choose and reach models.
type Models struct {
	Model Model `yaml:"model"`
	// Providers adds providers, or changes the built-in ones, by id.
	Providers map[string]Provider `yaml:"providers"`
	// FallbackProviders are tried in order when the main model fails.
	FallbackProviders []ModelChoice `yaml:"fallback_providers"`
	// CredentialPoolStrategies says, by provider id, how to choose among several keys.
	CredentialPoolStrategies map[string]PoolStrategy `yaml:"credential_pool_strategies"`
	// Auxiliary names the model of each side task.
	Auxiliary     map[string]ModelChoice `yaml:"auxiliary"`
	PromptCaching PromptCaching          `yaml:"prompt_caching"`
	// Prices override what is known, by "provider:model".
	Prices    map[string]model.Price `yaml:"model_prices"`
	PriceList PriceList              `yaml:"price_list"`
}

// PriceList is the public list from which a running agent renews prices and windows each day.
type PriceList struct {
	// Refresh is on unless it is set.
	Refresh *bool `yaml:"refresh"`
	// URL serves a copy of LiteLLM's list, in place of the public one.
	URL string `yaml:"url"`
}

// Model is the main model. In config.yaml it may also be one string.
type Model struct {
	// Default is "provider:model". TALARIA_MODEL and --model override it.
	Default string `yaml:"default"`
	// Alias is Hermes's other name for Default.
	Alias string `yaml:"model,omitempty"`
	// Described is the model that BaseURL, APIKey and APIMode were written for, whatever overrides Default.
	Described string `yaml:"-"`
	// Provider is for a Default that names none.
	Provider      string `yaml:"provider"`
	BaseURL       string `yaml:"base_url"`
	APIKey        string `yaml:"api_key"`
	APIMode       string `yaml:"api_mode"`
	ContextLength int    `yaml:"context_length" min:"0"`
	MaxTokens     int    `yaml:"max_tokens" min:"0"`
}

// UnmarshalYAML also takes a plain name.
func (m *Model) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&m.Default)
	}
	type fields Model
	if err := node.Decode((*fields)(m)); err != nil {
		return err
	}
	m.Default = cmp.Or(m.Default, m.Alias)
	if m.BaseURL+m.APIKey+m.APIMode != "" {
		m.Described = m.Default
	}
	return nil
}

// ModelChoice names a fallback or a side task's model. In config.yaml it may also be one string.
type ModelChoice struct {
	Provider      string `yaml:"provider"`
	Model         string `yaml:"model"`
	BaseURL       string `yaml:"base_url"`
	APIKey        string `yaml:"api_key"`
	KeyEnv        string `yaml:"key_env"`
	APIMode       string `yaml:"api_mode"`
	ContextLength int    `yaml:"context_length" min:"0"`
	// Timeout bounds a side task, in seconds.
	Timeout int `yaml:"timeout" min:"0"`
}

// UnmarshalYAML also takes a plain "provider:model".
func (c *ModelChoice) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&c.Model)
	}
	type fields ModelChoice
	return node.Decode((*fields)(c))
}

// Provider says how to reach one provider. What is empty keeps its built-in value.
type Provider struct {
	BaseURL string `yaml:"base_url"`
	APIKey  string `yaml:"api_key"`
	// KeyEnv names the variable that holds the key.
	KeyEnv  string `yaml:"key_env"`
	APIMode string `yaml:"api_mode"`
	// Model is used when only the provider is named.
	Model         string            `yaml:"model"`
	ContextLength int               `yaml:"context_length" min:"0"`
	ExtraHeaders  map[string]string `yaml:"extra_headers"`
	ExtraBody     map[string]any    `yaml:"extra_body"`
	// StaleTimeoutSeconds is how long a call may go without output.
	StaleTimeoutSeconds int `yaml:"stale_timeout_seconds" min:"0"`
}

// PoolStrategy is a way to choose among a provider's keys.
type PoolStrategy string

// Validate refuses a strategy that does not exist.
func (s PoolStrategy) Validate() error {
	if !slices.Contains([]string{"least_used", "fill_first", "round_robin", "random"}, s.String()) {
		return errors.New("must be one of least_used, fill_first, round_robin, random")
	}
	return nil
}

func (s PoolStrategy) String() string { return strings.ToLower(strings.TrimSpace(string(s))) }

// PromptCaching sets the cache marks.
type PromptCaching struct {
	// CacheTTL is 5m, 1h or off.
	CacheTTL string `yaml:"cache_ttl" oneof:"5m 1h off" alias:"false=off none=off"`
}

func defaultModels() Models { return Models{PromptCaching: PromptCaching{CacheTTL: "5m"}} }
