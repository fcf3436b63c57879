package config

import (
	"net/http"

	"talaria/shared/base/guard"
)

// Security holds exceptions that only the host may make.
type Security struct {
	// AllowPrivateURLs lets tools reach loopback and private networks.
	AllowPrivateURLs bool `yaml:"allow_private_urls"`
}

// Dialer is for addresses that a model or a page chose.
func (c *Config) Dialer() guard.Dialer {
	return guard.Dialer{AllowPrivate: c.Trusted && c.Security.AllowPrivateURLs}
}

// ServiceClient is for the model and platform addresses in the settings. Keep it, to reuse connections.
func (c *Config) ServiceClient() *http.Client {
	if c.Trusted {
		return &http.Client{}
	}
	return c.Dialer().Client()
}
