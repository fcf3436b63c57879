package dashboard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/state/people"
)

const ownerVariable = "TALARIA_OWNER"

func allowList(p platform.Description) string { return people.Prefix(p.Name) + "_ALLOWED_USERS" }

// ownAccounts splits the owner's accounts into the ids on one platform, and the rest.
func ownAccounts(env config.Env, name string) (here, elsewhere []string) {
	for _, account := range people.NewDirectory(env).OwnerAccounts() {
		if id, ok := strings.CutPrefix(account, name+":"); ok {
			here = append(here, id)
		} else {
			elsewhere = append(elsewhere, account)
		}
	}
	return here, elsewhere
}

func (v *visit) channelCard(p platform.Description) g.Node {
	env := v.Config.Env
	ownIDs, _ := ownAccounts(env, p.Name)
	otherIDs := slices.DeleteFunc(env.List(allowList(p)), func(id string) bool { return slices.Contains(ownIDs, id) })
	own, others := strings.Join(ownIDs, ", "), strings.Join(otherIDs, ", ")
	return h.Details(h.Class("card"),
		h.Summary(
			h.Strong(g.Text(p.Title)), space(),
			g.If(p.Begun(env) && len(p.Missing(env)) == 0, tag("connected")), space(),
			h.Span(h.Class("meta"), g.If(own != "", g.Textf("You: %s.", own)), space(), g.If(others != "", g.Textf("Members: %s.", others))),
		),
		form(path("people", "channels", p.Name), h.AutoComplete("off"),
			h.P(h.Class("meta text"), g.Text(p.Guide)),
			g.Map(p.Variables, v.variableField),
			labelled("Your own id on "+p.Title, h.Name("own"), h.Value(own), h.Required()),
			labelled("Members who may use it: ids, with commas between", h.Name("other"), h.Value(others)),
			h.Button(primary(), g.Text("Check and connect")),
		),
	)
}

// variableField never holds a secret's value.
func (v *visit) variableField(variable platform.Variable) g.Node {
	if variable.Ask == "" {
		return nil
	}
	value := v.Config.Env[variable.Name]
	common := g.Group{h.Name(variable.Name), g.If(variable.Required && value == "", h.Required())}
	if config.IsSecret(variable.Name) {
		return labelled(variable.Ask, common, h.Type("password"), h.AutoComplete("new-password"),
			g.If(value != "", h.Placeholder("Set. Leave empty to keep it.")),
		)
	}
	return labelled(variable.Ask, common, h.Value(v.Redact(value)))
}

func labelled(label string, input ...g.Node) g.Node { return h.Label(g.Text(label), h.Input(input...)) }

// connect stores nothing until the platform has accepted the credentials.
func (v *visit) connect(ctx context.Context) error {
	i := slices.IndexFunc(v.Platforms, func(p platform.Description) bool { return p.Name == v.r.PathValue("name") })
	if i < 0 {
		return errNotFound
	}
	p := v.Platforms[i]
	notice, err := v.register(ctx, p)
	if err != nil {
		return v.showPeople(ctx, http.StatusBadRequest, page{problem: p.Title + ": " + err.Error()})
	}
	return v.showPeople(ctx, http.StatusOK, page{notice: notice})
}

// changes reads the form, which can set only the platform's own variables and who may use it.
func (v *visit) changes(p platform.Description) (config.Env, error) {
	typed := config.Env{"own": v.field("own"), "other": v.field("other")}
	_, owner := ownAccounts(v.Config.Env, p.Name)
	for _, id := range typed.List("own") {
		owner = append(owner, p.Name+":"+strings.TrimPrefix(id, p.Name+":"))
	}
	if len(typed.List("own")) == 0 {
		return nil, errors.New("give your own account's id, so that the agent knows you there")
	}
	changes := config.Env{ownerVariable: strings.Join(owner, ","), allowList(p): strings.Join(slices.Concat(typed.List("own"), typed.List("other")), ",")}
	for _, variable := range p.Variables {
		if value := strings.TrimSpace(v.field(variable.Name)); variable.Ask != "" && value != "" && value != v.Redact(v.Config.Env[variable.Name]) {
			changes[variable.Name] = value
		}
	}
	for name, value := range changes {
		if err := config.CheckVariable(name, value); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (v *visit) register(ctx context.Context, p platform.Description) (string, error) {
	changes, err := v.changes(p)
	if err != nil {
		return "", err
	}
	cfg := *v.Config
	cfg.Env = maps.Clone(cfg.Env)
	maps.Copy(cfg.Env, changes)
	if missing := p.Missing(cfg.Env); len(missing) > 0 {
		return "", fmt.Errorf("fill in %s", strings.Join(missing, " and "))
	}
	identity, err := p.Check(ctx, &cfg)
	if err != nil {
		return "", err
	}
	site, err := v.Tokens.Site(ctx)
	if err != nil {
		return "", err
	}
	// The owner goes first, so that no state in between makes an owner of someone else.
	for _, name := range slices.Compact(append([]string{ownerVariable}, slices.Sorted(maps.Keys(changes))...)) {
		if err := v.Conversations.Store.Secrets.Set(ctx, cfg.Agent, config.ShelfOf(name), name, changes[name]); err != nil {
			return "", err
		}
	}
	v.Config = &cfg
	registration := platform.Registration{Commands: v.Menu, Store: v.Conversations.Store, Cloud: v.Cloud}
	if site.Hooks != "" {
		registration.URL = site.Hooks + "/hooks/" + cfg.Agent + "/" + p.Name
	}
	instructions, err := p.Connect(ctx, &cfg, identity, registration)
	return fmt.Sprintf("%s is connected as %s. It may take a minute to answer.\n%s", p.Title, identity.Name, instructions), err
}
