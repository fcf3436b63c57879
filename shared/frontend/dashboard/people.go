package dashboard

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/base/clip"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/token"
)

func (v *visit) people(ctx context.Context) error { return v.showPeople(ctx, http.StatusOK, page{}) }

// showPeople fills in a page that may hold a problem or a notice.
func (v *visit) showPeople(ctx context.Context, status int, shown page) error {
	known, err := v.People.Directory(ctx)
	if err != nil {
		return err
	}
	tokens, err := v.Agent.Tokens(ctx, v.token.Holder)
	if err != nil {
		return err
	}
	shown.name, shown.title = "people", "People and channels"
	shown.body = g.Group{
		g.Map(slices.Sorted(maps.Keys(known.Requests)), func(key string) g.Node { return requestCard(known.Requests[key]) }),
		v.accounts(known),
		heading("Channels"),
		g.Map(v.Admin.Platforms, v.channelCard),
		heading("Tokens and signed-in browsers"),
		list(g.Map(tokens, v.tokenItem)),
	}
	v.show(status, shown)
	return nil
}

func requestCard(request people.Request) g.Node {
	return decision(path("people", "pairing"), request.Name+" asks to be let in",
		details(g.Text(request.Account+" · check that they were given the code "), code(request.Code)),
		hidden("account", request.Account),
		hidden("code", request.Code),
	)
}

func (v *visit) accounts(known people.Directory) g.Node {
	var items g.Group
	add := func(account string, name g.Node, standing string) {
		remove := form(path("people", "pairing"), button("Remove", "account", account, h.Aria("label", "Remove "+account)))
		items = append(items, h.Li(name, remove, details(g.Text(standing))))
	}
	for _, account := range slices.Sorted(maps.Keys(known.Paired)) {
		pairing := known.Paired[account]
		add(account, h.Span(g.Text(pairing.Name+" "), code(account)), "paired "+v.when(pairing.Approved))
	}
	for _, account := range slices.Sorted(maps.Keys(known.Links)) {
		add(account, code(account), "linked to "+known.Links[account].Person)
	}
	return g.Group{g.If(len(items) > 0, heading("Paired and linked accounts")), list(items)}
}

func (v *visit) tokenItem(t token.Token) g.Node {
	return h.Li(
		h.Span(g.Text(t.Name+" "), g.Map(t.Scopes, func(scope token.Scope) g.Node { return g.Group{tag(string(scope)), space()} })),
		form(path("people", "tokens", t.ID), h.Button(h.Aria("label", "Revoke "+t.Name+" "+t.ID), g.Text("Revoke"))),
		details(g.Textf("%s · made %s · ", t.Holder.Person, v.when(t.Created)), code(t.ID)),
	)
}

// decidePairing lets a stranger in as a member, or ends an account's request, pairing or link.
func (v *visit) decidePairing(ctx context.Context) error {
	platform, id, _ := strings.Cut(v.field("account"), ":")
	var err error
	if v.field("do") == "approve" {
		_, _, err = v.ApprovePairing(ctx, v.token.Holder, platform, v.field("code"), conversation.Member)
	} else {
		_, err = v.RevokePairing(ctx, v.token.Holder, platform, id)
	}
	return v.seeOther(path("people"), err)
}

func (v *visit) revoke(ctx context.Context) error {
	return v.seeOther(path("people"), v.RevokeToken(ctx, v.token.Holder, clip.Prefix(v.r.PathValue("id"), 64)))
}
