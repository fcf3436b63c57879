package dashboard

import (
	"net/http"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// page is what goes in the frame.
type page struct {
	// name gives the body its class.
	name, title     string
	problem, notice string
	body            g.Node
}

type tab struct{ name, section string }

func (v *visit) page(name, title string, body ...g.Node) error {
	v.show(http.StatusOK, page{name: name, title: title, body: g.Group(body)})
	return nil
}

func (v *visit) show(status int, p page) { v.send(status, v.frame(p)) }

func (v *visit) send(status int, content g.Node) {
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_ = content.Render(v.w) // Only writing can fail: the browser has left.
}

func (v *visit) signedIn() bool { return v.token.ID != "" }

// section is the tab that the request is under.
func (v *visit) section() string {
	if !v.signedIn() {
		return ""
	}
	section, _, _ := strings.Cut(strings.TrimPrefix(v.r.URL.Path, root), "/")
	if section == "chat" || section == "sign-out" {
		return "" // These have forms, but no page.
	}
	return section
}

func (v *visit) frame(p page) g.Node {
	if v.signedIn() {
		p.problem = v.Redact(p.problem)
	}
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.TitleEl(g.Text(p.title+" · Talaria")),
			h.Link(h.Rel("icon"), h.Href(path("static", "icon.svg"))),
			h.Link(h.Rel("stylesheet"), h.Href(path("static", "style.css"))),
		),
		h.Body(h.Class("page-"+p.name),
			h.A(h.Class("skip"), h.Href("#main"), g.Text("Skip to the content")),
			g.Iff(v.signedIn(), v.header),
			h.Main(h.ID("main"),
				h.H1(g.Text(p.title)),
				g.If(p.problem != "", h.P(h.Class("card failure text"), h.Role("alert"), g.Text(p.problem))),
				g.If(p.notice != "", h.P(h.Class("card notice text"), h.Role("status"), g.Text(p.notice))),
				p.body,
			),
		),
	))
}

func (v *visit) header() g.Node {
	tabs := []tab{{"Chat", ""}, {"Sessions", "sessions"}, {"Memory", "memory"}, {"Skills", "skills"}, {"Jobs", "jobs"}, {"Spending", "spending"}}
	if v.owner() {
		tabs = append(tabs, tab{"People", "people"})
	}
	return h.Header(
		h.A(h.Class("brand"), h.Href(root),
			h.Img(h.Src(path("static", "icon.svg")), h.Alt(""), h.Width("26"), h.Height("26")),
			g.Text("Talaria"),
		),
		h.Nav(h.Aria("label", "Pages"), g.Map(tabs, func(t tab) g.Node {
			return h.A(h.Href(path(t.section)), g.If(t.section == v.section(), h.Aria("current", "page")), g.Text(t.name))
		})),
		form(path("sign-out"), aside(v.token.Holder.Person+" at "+v.token.Agent), space(), h.Button(g.Text("Sign out"))),
	)
}
