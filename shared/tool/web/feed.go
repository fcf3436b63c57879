package web

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"talaria/shared/base/clip"
	"talaria/shared/base/htmltext"
)

// feedNode is any element of RSS 2, RSS 1 or Atom.
type feedNode struct {
	XMLName  xml.Name
	Href     string     `xml:"href,attr"`
	Rel      string     `xml:"rel,attr"`
	URL      string     `xml:"url,attr"`
	Type     string     `xml:"type,attr"`
	Text     string     `xml:",chardata"`
	Inner    string     `xml:",innerxml"`
	Children []feedNode `xml:",any"`
}

// readFeed reports false if the text is no feed.
func readFeed(text string, base *url.URL) (page, bool) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var start xml.StartElement
	for found := false; !found; {
		token, err := decoder.Token()
		if err != nil {
			return page{}, false
		}
		start, found = token.(xml.StartElement)
	}
	var root feedNode
	if !slices.Contains([]string{"rss", "feed", "RDF"}, start.Name.Local) || decoder.DecodeElement(&root, &start) != nil {
		return page{}, false
	}
	title, nodes := root.field("title"), root.Children
	for _, child := range root.Children {
		if child.XMLName.Local == "channel" {
			title, nodes = child.field("title"), slices.Concat(child.Children, root.Children)
		}
	}
	var out strings.Builder
	for _, item := range nodes {
		if item.XMLName.Local == "item" || item.XMLName.Local == "entry" {
			lines := slices.Concat([]string{item.link(base), item.field("pubDate", "published", "updated", "date")}, item.enclosures(base))
			lines = append(slices.Compact(lines), clip.Runes(item.field("description", "summary", "content", "encoded"), 1000))
			fmt.Fprintf(&out, "## %s\n%s\n\n", item.field("title"), strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n"))
		}
	}
	return page{Title: title, Content: cmp.Or(out.String(), "The feed has no items.")}, true
}

// field is the text of the first of the named children that has any.
func (n feedNode) field(names ...string) string {
	for _, name := range names {
		for _, child := range n.Children {
			if child.XMLName.Local != name {
				continue
			}
			markup := child.Text
			if len(child.Children) > 0 {
				markup = child.Inner
			}
			if text := withoutTags(markup); text != "" {
				return text
			}
		}
	}
	return ""
}

func (n feedNode) link(base *url.URL) string {
	for _, child := range n.Children {
		if link := cmp.Or(child.Href, strings.TrimSpace(child.Text)); child.XMLName.Local == "link" && link != "" && cmp.Or(child.Rel, "alternate") == "alternate" {
			return htmltext.Absolute(base, link)
		}
	}
	return ""
}

// enclosures lists an item's files, such as a podcast's audio, as RSS, Atom or Media RSS gives them.
func (n feedNode) enclosures(base *url.URL) (lines []string) {
	for _, child := range n.Children {
		switch name := child.XMLName.Local; {
		case name == "group":
			lines = append(lines, child.enclosures(base)...)
		case name == "enclosure", name == "content", name == "link" && child.Rel == "enclosure":
			if address := htmltext.Absolute(base, cmp.Or(child.URL, child.Href)); address != "" {
				lines = append(lines, fmt.Sprintf("Enclosure (%s): %s", cmp.Or(child.Type, "file"), address))
			}
		}
	}
	return lines
}
