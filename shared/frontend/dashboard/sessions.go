package dashboard

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/state/conversation"
	"talaria/shared/state/recall"
)

const (
	shownSessions = 200
	shownHits     = 20
)

func (v *visit) sessions(ctx context.Context) error {
	if words := strings.TrimSpace(v.r.URL.Query().Get("q")); words != "" {
		hits, err := v.Recall.Search(ctx, v.scope(), recall.Search{Query: words, Limit: shownHits})
		if err != nil {
			return err
		}
		return v.showSessions(words, g.Map(hits, v.hitItem), "Nothing matches that.")
	}
	sessions, err := v.Conversations.Sessions(ctx, v.scope(), shownSessions)
	if err != nil {
		return err
	}
	return v.showSessions("", g.Map(sessions, v.sessionItem), "There are no sessions yet.")
}

func (v *visit) showSessions(words string, items g.Group, ifNone string) error {
	return v.page("sessions", "Sessions",
		h.Form(h.Role("search"), h.Class("row"),
			h.Input(
				h.Class("grow"), h.Type("search"), h.Name("q"), h.Value(words), h.MaxLength("500"),
				h.Aria("label", "Search"), h.Placeholder("Search past conversations"),
			),
			h.Button(primary(), g.Text("Search")),
		),
		list(items),
		g.If(len(items) == 0, empty(ifNone)),
	)
}

func (v *visit) hitItem(hit recall.Hit) g.Node {
	return h.Li(
		link(path("sessions", hit.SessionID), cmp.Or(hit.Title, hit.SessionID)),
		aside(v.when(hit.StartedAt)),
		h.P(g.Text(hit.Excerpt)),
	)
}

func (v *visit) sessionItem(session conversation.Session) g.Node {
	return h.Li(
		link(path("sessions", session.ID), cmp.Or(session.Title, session.ID)),
		aside(v.when(session.Updated)),
		details(tag(string(session.Kind)), g.Text(withUsage(" Turns: "+strconv.Itoa(session.Turns), session.Usage))),
	)
}
