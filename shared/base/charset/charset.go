// Package charset turns a page or a mail into UTF-8, whatever it says about itself.
package charset

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	htmlcharset "golang.org/x/net/html/charset"
)

// minConfidence is out of 100.
const minConfidence = 30

var declared = regexp.MustCompile(`(?i)<(?:\?xml[^>]+encoding|meta[^>]+charset)\s*=\s*["']?([\w-]+)`)

// Decode believes, in order: a byte order mark, text that is plainly UTF-8, the header, the page, and statistics.
func Decode(body []byte, contentType string) string {
	encoding, name, certain := htmlcharset.DetermineEncoding(body, contentType)
	switch {
	case strings.HasPrefix(name, "utf-16"):
	case utf8.Valid(body) && utf8.RuneCount(body) < len(body):
		encoding, _ = htmlcharset.Lookup("utf-8")
	case !certain:
		if named, _ := htmlcharset.Lookup(likely(body[:min(len(body), 64<<10)])); named != nil {
			encoding = named
		}
	}
	if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
		body = decoded
	}
	return strings.TrimPrefix(string(body), "\uFEFF")
}

func likely(start []byte) string {
	if match := declared.FindSubmatch(start); match != nil {
		return string(match[1])
	}
	guesses, err := chardet.NewHtmlDetector().DetectAll(start)
	if err != nil {
		return ""
	}
	// The detector breaks a tie by a race. Latin-1 wins one here, as the web's default.
	rank := func(guess chardet.Result) string {
		if guess.Charset == "ISO-8859-1" || guess.Charset == "windows-1252" {
			return ""
		}
		return guess.Charset
	}
	best := slices.MinFunc(guesses, func(a, b chardet.Result) int {
		return cmp.Or(b.Confidence-a.Confidence, strings.Compare(rank(a), rank(b)))
	})
	if best.Confidence < minConfidence {
		return ""
	}
	return strings.Replace(best.Charset, "GB-18030", "gb18030", 1)
}
