package token

import (
	"context"
	"errors"
	"strings"
	"time"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	// LinkLifetime suits a link that its maker opens at once.
	LinkLifetime = 15 * time.Minute
	// SessionLifetime is how long a browser stays signed in.
	SessionLifetime = 30 * 24 * time.Hour
	// SignInPath is the page that a link opens.
	SignInPath = "/dashboard/sign-in"
)

// Site says where a deployment, or `talaria serve`, can be reached.
type Site struct {
	// URL is that of the API and the dashboard.
	URL string `json:"url"`
	// Hooks is that of the webhooks. It is empty if platforms cannot reach it.
	Hooks string `json:"hooks,omitempty"`
}

// ErrNoSite means that nothing has served the dashboard yet.
var ErrNoSite = errors.New("the dashboard has no address yet; run `talaria serve` or `talaria deploy` first")

func siteKey() store.Key {
	return store.Key{Partition: store.Partition(config.MainAgent, "site"), Sort: "site"}
}

// SetSite records the addresses that links are made from.
func (s Store) SetSite(ctx context.Context, site Site) error {
	site.URL, site.Hooks = strings.TrimRight(site.URL, "/"), strings.TrimRight(site.Hooks, "/")
	return s.Table.Commit(ctx, store.Put(store.Item{Key: siteKey(), Data: store.Encode(site)}))
}

// Site returns the recorded addresses, or ErrNoSite.
func (s Store) Site(ctx context.Context) (Site, error) {
	site, _, err := store.Load[Site](ctx, s.Table, siteKey())
	if err == nil && site.URL == "" {
		err = ErrNoSite
	}
	return site, err
}

// Link makes an address that signs one browser in to an agent's dashboard as holder, once, within its lifetime.
func (s Store) Link(ctx context.Context, agent string, holder conversation.Sender, lifetime time.Duration) (string, error) {
	site, err := s.Site(ctx)
	if err != nil {
		return "", err
	}
	_, secret, err := s.Create(ctx, Token{Name: "sign-in link", Agent: agent, Holder: holder, Scopes: []Scope{SignIn}, Expires: time.Now().Add(lifetime)})
	if err != nil {
		return "", err
	}
	return site.URL + SignInPath + "?code=" + secret, nil
}

// Redeem uses up a link's code, and returns the secret of a dashboard session.
func (s Store) Redeem(ctx context.Context, code string) (string, error) {
	link, err := s.Verify(ctx, code)
	if err != nil {
		return "", err
	}
	if !link.Allows(SignIn) {
		return "", ErrInvalid
	}
	_, secret, write := mint(Token{
		Name: "browser", Agent: link.Agent, Holder: link.Holder, Scopes: []Scope{Dashboard}, Expires: time.Now().Add(SessionLifetime),
	})
	switch err := s.Table.Commit(ctx, store.Delete(key(link.Agent, link.ID)).IfPresent(), write); {
	case errors.Is(err, store.ErrConflict):
		return "", ErrInvalid
	case err != nil:
		return "", err
	}
	return secret, nil
}
