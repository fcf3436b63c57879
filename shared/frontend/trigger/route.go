// Package trigger starts runs from outside events: signed webhooks, and EventBridge rules.
//
// A route is a job with no times. What an event holds is data: it taints the
// run, which gets only toolsets that read unless the owner granted more.
package trigger

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/schedule"
	"talaria/shared/store"
)

const (
	idPrefix       = "webhook-"
	secretPrefix   = "whsec_"
	shortestSecret = 8
)

var routeName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// ErrNoRoute means that there is no such route.
var ErrNoRoute = errors.New("there is no webhook route")

// readOnly lists the toolsets that every route has. None of them changes anything outside the run.
func readOnly() []string { return []string{"web", "vision", "todo"} }

// SecretVariable names the variable that holds a route's secret.
func SecretVariable(name string) string {
	return "ROUTE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_WEBHOOK_SECRET"
}

// Path is where a route is served.
func Path(agent, name string) string { return "/hooks/" + agent + "/webhook/" + name }

// Find returns a route, or ErrNoRoute.
func Find(ctx context.Context, jobs *schedule.Store, name string) (schedule.Job, error) {
	missing := fmt.Errorf("%w %.64q; `talaria webhook list` shows them", ErrNoRoute, name)
	if name = strings.ToLower(name); !routeName.MatchString(name) {
		return schedule.Job{}, missing
	}
	route, err := jobs.Get(ctx, idPrefix+name)
	if errors.Is(err, schedule.ErrNoJob) {
		err = missing
	}
	return route, err
}

// Add makes a route and returns its secret, which is made up unless one is given.
func Add(ctx context.Context, jobs *schedule.Store, name, secret string, filter schedule.Filter, draft schedule.Draft) (schedule.Job, string, error) {
	name, secret = strings.ToLower(name), strings.TrimSpace(secret)
	if secret == "" {
		key := make([]byte, 24)
		rand.Read(key)
		secret = secretPrefix + base64.StdEncoding.EncodeToString(key)
	}
	if err := checkNew(ctx, jobs, name, secret); err != nil {
		return schedule.Job{}, "", err
	}
	draft.Name, draft.Toolsets = &name, new(append(readOnly(), *cmp.Or(draft.Toolsets, &[]string{})...))
	route, err := jobs.ComposeRoute(ctx, idPrefix+name, filter, draft)
	if err == nil {
		err = jobs.Conversations.Store.Secrets.Set(ctx, jobs.Conversations.Agent, store.Inbound, SecretVariable(name), secret)
	}
	if err == nil {
		route, err = jobs.Create(ctx, route)
	}
	return route, secret, err
}

func checkNew(ctx context.Context, jobs *schedule.Store, name, secret string) error {
	routes, err := jobs.Routes(ctx)
	switch {
	case err != nil:
		return err
	case !routeName.MatchString(name):
		return fmt.Errorf("the route name %.80q must be 1 to 64 letters, digits, - or _", name)
	case slices.ContainsFunc(routes, func(route schedule.Job) bool { return SecretVariable(route.Name) == SecretVariable(name) }):
		return fmt.Errorf("there is a route %s already; remove it first, or choose another name", name)
	case len(secret) < shortestSecret:
		return fmt.Errorf("a route's secret needs %d characters at least; leave it out to have one made", shortestSecret)
	default:
		return config.CheckVariable(SecretVariable(name), secret)
	}
}

// Remove deletes a route and its secret.
func Remove(ctx context.Context, jobs *schedule.Store, name string) error {
	route, err := Find(ctx, jobs, name)
	if err != nil {
		return err
	}
	if err := jobs.Conversations.Store.Secrets.Delete(ctx, jobs.Conversations.Agent, store.Inbound, SecretVariable(route.Name)); err != nil {
		return err
	}
	return jobs.Remove(ctx, route.ID)
}

// Variables declares the routes' secrets.
func Variables() []config.Variable { return config.InboundRules("_WEBHOOK_SECRET") }
