package web

import (
	"cmp"
	"net/url"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/go-shiori/dom"

	"talaria/shared/base/htmltext"
)

const furniture = `script, style, noscript, template, svg, iframe, nav, body > footer, select, [hidden], [role=navigation]`

func readHTML(text string, base *url.URL) (page, error) {
	root, err := htmltext.Parse(text)
	if err != nil {
		return page{}, err
	}
	if element := dom.QuerySelector(root, "base[href]"); element != nil {
		if stated, err := base.Parse(dom.GetAttribute(element, "href")); err == nil {
			base = stated
		}
	}
	title := textAt(root, "title")
	dom.RemoveNodes(dom.QuerySelectorAll(root, furniture), nil)
	content := cmp.Or(dom.QuerySelector(root, "body"), root)
	// On a front page or a list, the "article" is a small part, and the rest is what was wanted.
	if readability.CheckDocument(root) {
		article, err := readability.FromDocument(root, base)
		if err == nil && article.Node != nil && 2*len(squeeze(dom.TextContent(article.Node))) > len(squeeze(dom.TextContent(content))) {
			content = article.Node
		}
	}
	markdown, err := htmltext.Markdown(content, base)
	return page{Title: title, Content: markdown}, err
}
