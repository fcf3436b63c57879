package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/state/conversation"
	"talaria/shared/state/token"
)

func (a *Agent) tokens() token.Store { return token.Store{Table: a.Store.Table} }

// holderFor lets only the host act as someone else, since a token opens its holder's memory and sessions.
func (a *Agent) holderFor(ctx context.Context, by conversation.Sender, account string) (conversation.Sender, error) {
	holder, allowed, err := a.Holder(ctx, strings.TrimSpace(account))
	switch {
	case err != nil:
		return holder, err
	case needHost(by) != nil && (!allowed || holder.Person != by.Person):
		return holder, ErrHostOnly
	case !allowed:
		return holder, fmt.Errorf("%.80q is not an account that may use the agent; allow it first, and name it as PLATFORM:ID", account)
	}
	return holder, nil
}

// CreateToken gives "owner" or an allowed account a token with the name, scopes and end that are wanted.
func (a *Agent) CreateToken(ctx context.Context, by conversation.Sender, account string, wanted token.Token) (_ token.Token, secret string, err error) {
	if wanted.Holder, err = a.holderFor(ctx, by, account); err != nil {
		return token.Token{}, "", err
	}
	wanted.Agent = a.Config.Agent
	return a.tokens().Create(ctx, wanted)
}

// SignInLink returns a link that signs a browser in to the dashboard, once.
func (a *Agent) SignInLink(ctx context.Context, by conversation.Sender, account string) (string, error) {
	holder, err := a.holderFor(ctx, by, account)
	if err != nil {
		return "", err
	}
	return a.tokens().Link(ctx, a.Config.Agent, holder, token.LinkLifetime)
}

// Tokens lists the agent's tokens, sign-in links and signed-in browsers.
func (a *Agent) Tokens(ctx context.Context, by conversation.Sender) ([]token.Token, error) {
	if err := needOwner(by); err != nil {
		return nil, err
	}
	return a.tokens().List(ctx, a.Config.Agent)
}

// FindToken returns the one token that has an id or a name.
func (a *Agent) FindToken(ctx context.Context, by conversation.Sender, name string) (token.Token, error) {
	all, err := a.Tokens(ctx, by)
	if all = slices.DeleteFunc(all, func(t token.Token) bool { return t.ID != name && t.Name != name }); err != nil || len(all) != 1 {
		return token.Token{}, cmp.Or(err, fmt.Errorf("%d tokens have that id or name; give an id from `talaria token list`", len(all)))
	}
	return all[0], nil
}

// RevokeToken ends a token at once. One that is gone already is no error.
func (a *Agent) RevokeToken(ctx context.Context, by conversation.Sender, id string) error {
	if err := needOwner(by); err != nil {
		return err
	}
	return a.tokens().Revoke(ctx, a.Config.Agent, id)
}
