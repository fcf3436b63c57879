package dashboard

import (
	"net/url"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// path is the address of a page. gomponents does not know that an attribute holds a URL,
// so every link, form and redirect gets its address here, where each segment is escaped.
func path(segments ...string) string {
	address := root
	for i, segment := range segments {
		if i > 0 {
			address += "/"
		}
		address += url.PathEscape(segment)
	}
	return address
}

// query is the address of the same page with one parameter.
func query(name, value string) string { return "?" + url.Values{name: {value}}.Encode() }

func link(address, text string) g.Node { return h.A(h.Href(address), g.Text(text)) }

func form(address string, children ...g.Node) g.Node {
	return h.Form(h.Method("post"), h.Action(address), g.Group(children))
}

func hidden(name, value string) g.Node {
	return h.Input(h.Type("hidden"), h.Name(name), h.Value(value))
}

// button sends its form with a field of its own.
func button(label, name, value string, attributes ...g.Node) g.Node {
	return h.Button(h.Name(name), h.Value(value), g.Group(attributes), g.Text(label))
}

func primary() g.Node { return h.Class("primary") }

// decision is a card that asks to approve or reject what it shows.
func decision(address, title string, shown ...g.Node) g.Node {
	return form(address, h.Class("card notice"),
		heading(title),
		g.Group(shown),
		button("Approve", "do", "approve", primary()), space(), button("Reject", "do", "reject"),
	)
}

func heading(text string) g.Node { return h.H2(g.Text(text)) }

func list(items ...g.Node) g.Node { return h.Ul(h.Class("list"), g.Group(items)) }

// verbatim is a paragraph that keeps its line breaks.
func verbatim(text string) g.Node { return h.P(h.Class("text"), g.Text(text)) }

// details is a paragraph of small print, and aside is small print within a line.
func details(children ...g.Node) g.Node { return h.P(h.Class("meta"), g.Group(children)) }

func aside(text string) g.Node { return h.Span(h.Class("meta"), g.Text(text)) }

func empty(text string) g.Node { return h.P(h.Class("empty"), g.Text(text)) }

func code(text string) g.Node { return h.Code(g.Text(text)) }

func tag(text string) g.Node { return h.Span(h.Class("tag"), g.Text(text)) }

func warning(text string) g.Node { return h.Span(h.Class("tag warn"), g.Text(text)) }

func taintWarning(taint string) g.Node {
	return g.If(taint != "", g.Group{space(), warning("read outside content: " + taint)})
}

func space() g.Node { return g.Text(" ") }

// track is a thin bar, whose rectangle is measured against the whole length.
func track(length string, rectangle ...g.Node) g.Node {
	return h.SVG(h.Class("track"), stretched(length, "1"), h.Aria("hidden", "true"),
		g.El("rect", g.Group(rectangle), h.Height("1")),
	)
}

// stretched makes a drawing of that size fill its element.
func stretched(width, height string) g.Node {
	return g.Group{g.Attr("viewBox", "0 0 "+width+" "+height), g.Attr("preserveAspectRatio", "none")}
}
