package markup

import (
	"bytes"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const deepestIndent = 16

var (
	languageName = regexp.MustCompile(`^[\w+#.-]{1,24}$`)
	cellBreak    = regexp.MustCompile(`(?i) *<br ?/?> *`)
	escaped      = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)
)

// flattener writes a Markdown tree as styled characters.
type flattener struct {
	source     []byte
	longestURL int
	out        styledText
	indent     int
	// inTable makes <br> a line break, since a cell can hold no other.
	inTable bool
}

func parse(markdown string, longestURL int) styledText {
	markdown = strings.NewReplacer("\r\n", "\n", "\x00", "\uFFFD").Replace(strings.ToValidUTF8(markdown, "\uFFFD"))
	f := flattener{source: []byte(markdown), longestURL: longestURL}
	if Tame(markdown) {
		f.blocks(newParser().Parse(text.NewReader(f.source)), &style{}, "\n\n")
	}
	if strings.TrimSpace(f.out.String()) == "" {
		// It was not parsed, or all of it was syntax, such as a lone #, so it goes as it stands.
		f.out = nil
		f.write(markdown, &style{})
	}
	return f.out
}

func (f *flattener) write(text string, s *style) {
	for _, r := range text {
		f.out = append(f.out, character{r, s})
	}
}

func (f *flattener) newLine(gap string, s *style) {
	f.write(gap+strings.Repeat(" ", min(f.indent, deepestIndent)), s)
}

func (f *flattener) blocks(parent ast.Node, s *style, gap string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch kind := node.Kind(); {
		case node.PreviousSibling() == nil:
		case kind == ast.KindFencedCodeBlock, kind == ast.KindCodeBlock, kind == ast.KindBlockquote:
			f.write(gap, s)
		default:
			f.newLine(gap, s)
		}
		f.block(node, s)
	}
}

func (f *flattener) block(node ast.Node, s *style) {
	switch node := node.(type) {
	case *ast.Heading:
		f.inlines(node, s.with(Bold, ""))
	case *ast.Blockquote:
		f.blocks(node, s.with(Quote, ""), "\n\n")
	case *ast.FencedCodeBlock:
		f.fence(node, s)
	case *ast.CodeBlock:
		f.code(node, s.with(Block, ""))
	case *ast.ThematicBreak:
		f.write("———", s)
	case *ast.List:
		f.list(node, s)
	case *extended.Table:
		f.table(node, s)
	default:
		f.inlines(node, s)
	}
}

// fence shows whatever follows the opening fence, unless it is just the name of a language.
func (f *flattener) fence(node *ast.FencedCodeBlock, s *style) {
	var info string
	if node.Info != nil {
		info = string(node.Info.Segment.Value(f.source))
	}
	if info != "" && !languageName.MatchString(info) {
		f.write(info+"\n", s)
		info = ""
	}
	f.code(node, s.with(Block, info))
}

func (f *flattener) code(node ast.Node, s *style) {
	f.write(strings.TrimSuffix(string(node.Lines().Value(f.source)), "\n"), s)
}

func (f *flattener) list(list *ast.List, s *style) {
	gap := "\n\n"
	if list.IsTight {
		gap = "\n"
	}
	for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
		if item.PreviousSibling() != nil {
			f.newLine(gap, s)
		}
		marker := "• "
		if list.IsOrdered() {
			marker = strconv.Itoa(number) + string(list.Marker) + " "
		}
		f.write(marker, s)
		f.indent += Runes(marker)
		f.blocks(item, s, gap)
		f.indent -= Runes(marker)
	}
}

// table writes each row as "heading: cell" lines, which a narrow screen can show.
func (f *flattener) table(table *extended.Table, s *style) {
	f.inTable = true
	defer func() { f.inTable = false }()
	header := table.FirstChild()
	if header.NextSibling() == nil {
		f.blocks(header, s.with(Bold, ""), " | ")
	}
	for row := header.NextSibling(); row != nil; row = row.NextSibling() {
		if row.PreviousSibling() != header {
			f.newLine("\n\n", s)
		}
		for heading, cell := header.FirstChild(), row.FirstChild(); heading != nil && cell != nil; heading, cell = heading.NextSibling(), cell.NextSibling() {
			if cell.PreviousSibling() != nil {
				f.newLine("\n", s)
			}
			if heading.HasChildren() {
				f.inlines(heading, s.with(Bold, ""))
				f.write(": ", s)
			}
			f.inlines(cell, s)
		}
		f.surplusCells(row, s)
	}
}

// surplusCells keeps the end of a row that has more cells than headings, which the parser drops.
func (f *flattener) surplusCells(row ast.Node, s *style) {
	last := row.LastChild()
	if last == nil || last.Lines().Len() == 0 {
		return
	}
	rest, _, _ := bytes.Cut(f.source[last.Lines().At(0).Stop:], []byte("\n"))
	if rest = bytes.Trim(rest, "| \t"); len(rest) > 0 {
		f.write(" | "+string(rest), s)
	}
}

func (f *flattener) inlines(parent ast.Node, s *style) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			f.text(node, s)
		case *ast.CodeSpan:
			f.inlines(node, s.with(Code, ""))
		case *ast.Emphasis:
			f.inlines(node, s.with([]Mark{Italic, Bold}[node.Level-1], ""))
		case *extended.Strikethrough:
			f.inlines(node, s.with(Strike, ""))
		case *ast.Link:
			f.link(node, string(node.Destination), string(node.Title), s)
		case *ast.Image:
			f.link(node, string(node.Destination), string(node.Title), s)
		case *ast.AutoLink:
			f.write(string(node.Label(f.source)), s)
		}
	}
}

func (f *flattener) text(node *ast.Text, s *style) {
	value := string(node.Segment.Value(f.source))
	if node.IsRaw() {
		f.write(strings.ReplaceAll(value, "\n", " "), s)
		return
	}
	if f.inTable {
		value = cellBreak.ReplaceAllString(value, "\n")
	}
	f.write(unescape(value), s)
	if node.SoftLineBreak() || node.HardLineBreak() {
		f.newLine("\n", s)
	}
}

// link spells out an address that a platform would drop or that would not fit.
func (f *flattener) link(node ast.Node, address, title string, s *style) {
	address = unescape(address)
	parsed, err := url.Parse(address)
	web := err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
	switch {
	case !node.HasChildren():
		f.write(address, s)
	case web && len(address) <= f.longestURL && !s[Link].on:
		f.inlines(node, s.with(Link, address))
	default:
		f.inlines(node, s)
		f.write(" ("+address+")", s)
	}
	if title != "" {
		f.write(" ("+unescape(title)+")", s)
	}
}

func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		// An unknown name that merely starts like a known one, such as &copyright;, stays.
		if decoded := html.UnescapeString(match); Runes(decoded) <= 2 {
			return decoded
		}
		return match
	})
}
