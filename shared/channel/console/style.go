package console

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"talaria/shared/channel"
	"talaria/shared/channel/markup"
)

// Printable drops control characters, with which a model's text could steer the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func render(markdown string, colour bool) []channel.Piece {
	const unbounded = 1 << 24
	return markup.Format{Dialect: styles{colour}, Limit: unbounded, Length: markup.Bytes}.Split(markdown)
}

// styles is Markdown as ANSI escapes.
type styles struct{ colour bool }

// Escape filters again, because Markdown can spell a control character as an entity.
func (styles) Escape(text string, _ bool) string { return Printable(text) }

func (s styles) Wrap(mark markup.Mark, detail, inner string) string {
	switch mark {
	case markup.Quote:
		return "│ " + strings.ReplaceAll(inner, "\n", "\n│ ")
	case markup.Link:
		return markup.Plain{}.Wrap(mark, Printable(detail), s.between("4", inner, "24"))
	case markup.Bold:
		return s.between("1", inner, "22")
	case markup.Italic:
		return s.between("3", inner, "23")
	case markup.Strike:
		return s.between("9", inner, "29")
	default:
		return s.between("36", inner, "39")
	}
}

func (s styles) between(on, text, off string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + on + "m" + text + "\x1b[" + off + "m"
}

func reset(colour bool) string {
	if colour {
		return "\x1b[0m"
	}
	return ""
}

// wrap breaks styled text into rows that are sure to fit.
func wrap(text string, columns int) []string {
	var rows []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		start, used, escaping := 0, 0, false
		for i, r := range line {
			if escaping = escaping || r == 0x1b; escaping {
				escaping = r != 'm'
				continue
			}
			cells := 1
			if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				cells = 2
			}
			if used += cells; used > columns {
				rows, start, used = append(rows, line[start:i]), i, cells
			}
		}
		rows = append(rows, line[start:])
	}
	return rows
}
