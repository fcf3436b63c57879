package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/admin"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
)

func (v *visit) channelCard(p platform.Description) g.Node {
	env := v.Config.Env
	ownIDs, _ := admin.Accounts(v.Config, p.Name)
	otherIDs := slices.DeleteFunc(env.List(admin.AllowList(p)), func(id string) bool { return slices.Contains(ownIDs, id) })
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
	if variable.Secret {
		return labelled(variable.Ask, common, h.Type("password"), h.AutoComplete("new-password"),
			g.If(value != "", h.Placeholder("Set. Leave empty to keep it.")),
		)
	}
	return labelled(variable.Ask, common, h.Value(v.Redact(value)))
}

func labelled(label string, input ...g.Node) g.Node { return h.Label(g.Text(label), h.Input(input...)) }

func (v *visit) connect(ctx context.Context) error {
	i := slices.IndexFunc(v.Admin.Platforms, func(p platform.Description) bool { return p.Name == v.r.PathValue("name") })
	if i < 0 {
		return errNotFound
	}
	p := v.Admin.Platforms[i]
	notice, err := v.register(ctx, p)
	if err != nil {
		return v.showPeople(ctx, http.StatusBadRequest, page{problem: p.Title + ": " + err.Error()})
	}
	return v.showPeople(ctx, http.StatusOK, page{notice: notice})
}

func (v *visit) register(ctx context.Context, p platform.Description) (string, error) {
	typed := config.Env{"own": v.field("own"), "other": v.field("other")}
	setup := admin.ChannelSetup{Answers: config.Env{}, Own: typed.List("own"), Members: new(typed.List("other"))}
	if len(setup.Own) == 0 {
		return "", errors.New("give your own account's id, so that the agent knows you there")
	}
	for _, variable := range p.Variables {
		// A field that comes back as it was shown is unchanged, though parts of it were hidden.
		if value := strings.TrimSpace(v.field(variable.Name)); value != v.Redact(v.Config.Env[variable.Name]) {
			setup.Answers[variable.Name] = value
		}
	}
	made, err := v.Admin.ConnectChannel(ctx, v.token.Holder, p, setup)
	v.Config = cmp.Or(made.Config, v.Config)
	return fmt.Sprintf("%s is connected as %s. It may take a minute to answer.\n%s", p.Title, made.Bot, made.Next), err
}
