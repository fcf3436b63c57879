// Package charset is the one place where bytes become text. Whatever is not UTF-8 and does not
// state its encoding is left to the chardet library.
package charset

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleBytes is how much the detector is shown.
const sampleBytes = 256 << 10

// Encoding is a character encoding under its name in the WHATWG standard.
type Encoding struct {
	encoding.Encoding
	Name string
}

// spellings turns the detector's names, and Python's, into the standard's.
var spellings = strings.NewReplacer("gb2312", "gb18030", "cp932", "shift_jis", "cp949", "euc-kr", "cp936", "gbk", "latin-1", "latin1", "utf-8-sig", "utf-8")

// Named looks an encoding up by any of its usual names.
func Named(name string) (Encoding, error) {
	found, err := htmlindex.Get(spellings.Replace(strings.ToLower(name)))
	if err != nil {
		return Encoding{}, fmt.Errorf("%.40q is no known encoding; use a name such as utf-8, windows-1250 or shift_jis", name)
	}
	name, err = htmlindex.Name(found)
	return Encoding{found, name}, err
}

// Of returns the encoding of data, which may have come with a stated one. If the detector
// cannot tell, the name is empty and the data is read as UTF-8.
func Of(data []byte, stated string) Encoding {
	// UTF-16 and ISO-2022 can pass for ASCII, but hold NUL or ESC.
	if utf8.Valid(data) && (utf8.RuneCount(data) < len(data) || bytes.IndexByte(data, 0) < 0 && (stated == "" || bytes.IndexByte(data, 0x1b) < 0)) {
		return Encoding{unicode.UTF8, "utf-8"}
	}
	found, err := Named(stated)
	if err != nil {
		found, _ = Named(chardet.Detect(data[:min(len(data), sampleBytes)]).Charset)
	}
	return Encoding{cmp.Or(found.Encoding, unicode.UTF8), found.Name}
}

// Decode obeys a byte-order mark and leaves it out. Bytes that mean nothing become U+FFFD.
func (e Encoding) Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(e.NewDecoder()), data) // Decoders replace, and do not fail.
	return strings.TrimLeft(strings.ToValidUTF8(string(text), "\uFFFD"), "\uFEFF")
}

// Decode reads data in the encoding that Of gives.
func Decode(data []byte, stated string) string { return Of(data, stated).Decode(data) }

// PlainNewlines ends every line with a line feed alone.
func PlainNewlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

var declaration = regexp.MustCompile(`(?i)<(?:\?xml[^>]+encoding|meta[^>]+charset)\s*=\s*["']?([\w-]+)`)

// Declared is the encoding that HTML or XML states for itself, if any.
func Declared(body []byte) string {
	if match := declaration.FindSubmatch(body[:min(len(body), 64<<10)]); match != nil {
		return string(match[1])
	}
	return ""
}
