package markup

import (
	"regexp"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// newParser reads GitHub's Markdown without raw HTML or link definitions, both of which would hide text.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(literalParser{}, 400),
			util.Prioritized(unspaced{parser.NewEmphasisParser()}, 500),
			util.Prioritized(unspaced{extension.NewStrikethroughParser()}, 500),
		),
		parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 200)),
	)
}

// Each shape is matched from the character before the delimiter; its group is what stays as written.
var literalShapes = []*regexp.Regexp{
	regexp.MustCompile(`^[A-Za-z0-9)](\*)[A-Za-z0-9(]`), // 2*4
	regexp.MustCompile(`^[A-Za-z0-9)](\*\*)[0-9(]`),     // 2**8
	regexp.MustCompile(`^/(\*+)[./]`),                   // src/*.go
	regexp.MustCompile(`^(?s:.)(__[a-z_]+__)`),          // __init__
	regexp.MustCompile(`^[^~](~)[^~]`),                  // 5~10
}

// literalParser keeps the delimiters in arithmetic and names, which strict Markdown would swallow in pairs.
type literalParser struct{}

func (literalParser) Trigger() []byte { return []byte("*_~") }

func (literalParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	before := string(block.PrecendingCharacter())
	context := before + string(line[:min(len(line), 64)])
	for _, shape := range literalShapes {
		if match := shape.FindStringSubmatch(context); match != nil {
			block.Advance(len(match[1]))
			return ast.NewTextSegment(segment.WithStop(segment.Start + len(match[1])))
		}
	}
	return nil
}
