package document

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"talaria/shared/base/charset"
)

// An RTF token is a control word and its number, a byte in hex, an escaped character, a brace, or plain text.
var rtfToken = regexp.MustCompile(`(?s)\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)`)

// rtfGroup is what holds from a brace to its partner.
type rtfGroup struct {
	// hidden groups hold no text of the document's.
	hidden bool
	font   int
	// standIns is how many characters follow a Unicode one, for readers that lack it.
	standIns int
	script   string
}

type rtfReader struct {
	rtfGroup
	outer []rtfGroup
	// codePage is the document's, and fontPages has the fonts that differ.
	codePage  int
	fontPages map[int]int
	// pending holds bytes that may be half a character, and skip counts stand-ins that are still to come.
	pending []byte
	skip    int
	text    []uint16
}

// rtfText is written here because Go has no well-kept library for it.
func rtfText(data []byte) string {
	r := rtfReader{rtfGroup: rtfGroup{standIns: 1}, codePage: 1252, fontPages: map[int]int{}}
	for len(r.text) <= maxText {
		at := rtfToken.FindSubmatchIndex(data)
		if at == nil {
			break
		}
		group := func(i int) string { return string(data[max(at[2*i], 0):max(at[2*i+1], 0)]) }
		number, _ := strconv.Atoi(group(2)) // With none, it is 0.
		escaped, _ := hex.DecodeString(group(3))
		if plain := append(escaped, group(6)...); len(plain) > 0 {
			skipped := min(r.skip, len(plain))
			r.pending, r.skip = append(r.pending, plain[skipped:]...), r.skip-skipped
		} else {
			r.flush()
			r.control(group(1)+group(4), number, group(5))
		}
		data = data[at[1]:]
	}
	r.flush()
	return strings.TrimSpace(strings.ReplaceAll(string(utf16.Decode(r.text)), "\t\n", "\n")) + "\n"
}

func (r *rtfReader) flush() {
	if len(r.pending) > 0 && !r.hidden {
		page, own := r.fontPages[r.font]
		if !own {
			page = r.codePage
		}
		name, known := map[int]string{932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 10000: "macintosh", 65001: "utf-8"}[page]
		if !known {
			name = fmt.Sprint("windows-", page)
		}
		if stated, err := charset.Named(name); err == nil {
			r.write(scripted(r.script, stated.Decode(r.pending)))
		} else {
			r.write(charset.Decode(r.pending, ""))
		}
	}
	r.pending = nil
}

func (r *rtfReader) write(text string) {
	if !r.hidden {
		r.text = append(r.text, utf16.Encode([]rune(text))...)
	}
}

var rtfCharacters = map[string]string{
	"par": "\n", "line": "\n", "row": "\n", "page": "\n", "sect": "\n", "\n": "\n", "\r": "\n", "tab": "\t", "cell": "\t",
	`\`: `\`, "{": "{", "}": "}", "~": " ", "_": "-", "emdash": "—", "endash": "–", "bullet": "•",
	"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”",
}

func (r *rtfReader) control(word string, number int, brace string) {
	switch {
	case brace == "{":
		r.outer = append(r.outer, r.rtfGroup)
	case brace == "}" && len(r.outer) > 0:
		r.rtfGroup, r.outer, r.skip = r.outer[len(r.outer)-1], r.outer[:len(r.outer)-1], 0
	case slices.Contains([]string{"*", "fonttbl", "colortbl", "stylesheet", "info", "pict", "deleted"}, word):
		r.hidden = true
	case word == "ansicpg":
		r.codePage = number
	case word == "f":
		r.font = number
	case word == "fcharset":
		if page, ok := map[int]int{128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}[number]; ok {
			r.fontPages[r.font] = page
		}
	case word == "uc":
		r.standIns = max(number, 0)
	case word == "u" && !r.hidden:
		r.text, r.skip = append(r.text, uint16(number)), r.standIns
	case word == "super", word == "sub", word == "nosupersub", word == "plain":
		r.script = scriptMark(word)
	default:
		r.write(rtfCharacters[word])
	}
}
