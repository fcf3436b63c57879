// Package htmltext is the one way from HTML to text, over the html-to-markdown library.
// The text is for a model or a person to read, so nothing in it is escaped.
package htmltext

import (
	"bytes"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

const maxSpan = 20

// Parse reads a page or a part of one.
func Parse(markup string) (*html.Node, error) {
	root, err := html.Parse(strings.NewReader(markup))
	if err != nil {
		return nil, fmt.Errorf("read the HTML: %w", err)
	}
	return root, nil
}

// Markdown keeps a page's structure and links, which are resolved against its address. It changes the nodes.
func Markdown(root *html.Node, address *url.URL) (string, error) {
	for node := range root.Descendants() {
		prepare(node, address)
	}
	return convert(root,
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		),
	)
}

// Plain gives the words alone, with a line for each block or row.
func Plain(markup string) (string, error) {
	root, err := Parse(markup)
	if err != nil {
		return "", err
	}
	return convert(root)
}

var (
	entities   = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "\u00a0", " ")
	listGap    = regexp.MustCompile(`\n +\n( +(?:-|\d+\.) )`)
	tableRule  = regexp.MustCompile(`(?m)^(\|[-:]{3,})+\|$`)
	lineEnd    = regexp.MustCompile(`(?m)[ \t]+$`)
	blankLines = regexp.MustCompile(`\n{3,}`)
)

func convert(root *html.Node, plugins ...converter.Plugin) (string, error) {
	conv := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(append(plugins, base.NewBasePlugin())...))
	// The library writes < and > as entities whatever the mode. These two undo that alone.
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return strings.ReplaceAll(text, "&", "&amp;") }, converter.PriorityEarly)
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return entities.Replace(text) }, converter.PriorityLate)
	for _, tag := range []string{"template", "svg"} {
		conv.Register.TagType(tag, converter.TagTypeRemove, converter.PriorityStandard)
	}
	conv.Register.Renderer(keepApart, converter.PriorityLate)
	text, err := conv.ConvertNode(root)
	if err != nil {
		return "", fmt.Errorf("read the HTML: %w", err)
	}
	text = lineEnd.ReplaceAll(listGap.ReplaceAll(text, []byte("\n$1")), nil)
	text = tableRule.ReplaceAllFunc(text, func(rule []byte) []byte {
		return []byte(strings.Repeat("| --- ", bytes.Count(rule, []byte("|"))-1) + "|")
	})
	return string(blankLines.ReplaceAll(text, []byte("\n\n"))), nil
}

// keepApart writes the elements whose words would otherwise run into their neighbours'.
func keepApart(ctx converter.Context, w converter.Writer, node *html.Node) converter.RenderStatus {
	before, after := "", ""
	switch node.Data {
	case "td", "th", "button", "label", "option":
		after = " "
	case "br", "tr":
		after = "\n"
	case "sup":
		before = "^"
	default:
		return converter.RenderTryNext
	}
	_, _ = w.WriteString(before) // It writes to memory.
	ctx.RenderChildNodes(ctx, w, node)
	_, _ = w.WriteString(after)
	return converter.RenderSuccess
}

// prepare leaves a node only the addresses that lead somewhere, and keeps a cell's text within its cell.
func prepare(node *html.Node, address *url.URL) {
	described := slices.ContainsFunc(node.Attr, func(a html.Attribute) bool { return a.Key == "alt" && strings.TrimSpace(a.Val) != "" })
	for i, attribute := range node.Attr {
		switch {
		case attribute.Key == "href", attribute.Key == "src" && described:
			node.Attr[i].Val = Absolute(address, attribute.Val)
		case attribute.Key == "title", attribute.Key == "src":
			node.Attr[i].Val = ""
		case attribute.Key == "colspan": // Pages write 100 for "all".
			span, _ := strconv.Atoi(attribute.Val)
			node.Attr[i].Val = strconv.Itoa(min(span, maxSpan))
		}
	}
	if node.Type == html.TextNode && strings.Contains(node.Data, "|") {
		for outer := range node.Ancestors() {
			if outer.Data == "td" || outer.Data == "th" {
				node.Data = strings.ReplaceAll(node.Data, "|", `\|`)
				break
			}
		}
	}
}

// Absolute is empty for a link that leads to no other page.
func Absolute(address *url.URL, link string) string {
	link = strings.TrimSpace(link)
	target, err := address.Parse(link)
	if err != nil || link == "" || link[0] == '#' || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
		return ""
	}
	return target.String()
}
