package markup

import (
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// unspaced lets a delimiter stand between punctuation and a letter, as in **注意：**请. Strict Markdown
// wants a space there, which Chinese and Japanese do not write, and models often leave out in any language.
type unspaced struct{ parser.InlineParser }

func (u unspaced) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, _ := block.PeekLine()
	node := u.InlineParser.Parse(parent, block, context)
	delimiter, ok := node.(*parser.Delimiter)
	if !ok || delimiter.Char == '_' {
		return node
	}
	after, _ := utf8.DecodeRune(line[delimiter.Length:])
	if isCJK(before) || isCJK(after) {
		delimiter.CanOpen = delimiter.CanOpen || after != utf8.RuneError && !unicode.IsSpace(after)
		delimiter.CanClose = delimiter.CanClose || !unicode.IsSpace(before)
	} else if delimiter.Length == 2 && before == ':' {
		delimiter.CanClose = true
	}
	return node
}

// isCJK includes the punctuation of those scripts.
func isCJK(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul) || r >= 0x3001 && r <= 0x30ff || r >= 0xff01 && r <= 0xffef
}
