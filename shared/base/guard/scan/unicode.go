package scan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Cyrillic and Greek letters that pass for Latin ones, and what they pass for.
const (
	lookAlikes = "аеорсухіјѕԁһαεικνορτυ’"
	lookedLike = "aeopcyxijsdhaeikvoptu'"
)

// normalise undoes the usual disguises, and keeps each line where it was.
func normalise(text string) string {
	alikes := []rune(lookAlikes)
	var out strings.Builder
	spaced := false
	for _, r := range norm.NFKC.String(text) {
		r = unicode.ToLower(r)
		switch {
		case r == '\r' || invisible(r):
			continue
		case r != '\n' && unicode.IsSpace(r):
			if spaced {
				continue
			}
			r = ' '
		case r > unicode.MaxASCII:
			if i := slices.Index(alikes, r); i >= 0 {
				r = rune(lookedLike[i])
			}
		}
		spaced = r == ' '
		out.WriteRune(r)
	}
	return out.String()
}

func invisible(r rune) bool {
	return r > unicode.MaxASCII && (unicode.Is(unicode.Cf, r) || unicode.Is(unicode.Variation_Selector, r))
}

const (
	blackFlag = 0x1F3F4
	firstTag  = 0xE0000
	cancelTag = 0xE007F
	// longestJoin is more invisible characters in a row than any script or emoji needs.
	longestJoin = 7
)

// hiddenCharacters reports invisible characters that have no honest job where they stand.
// Joiners in emoji and Persian, direction marks and a byte-order mark all have one.
func hiddenCharacters(text string) []Finding {
	var findings []Finding
	runes, line := []rune(text), 1
	report := func(severity Severity, format string, r rune) {
		if len(findings) < maxPerRule {
			findings = append(findings, Finding{Line: line, Kind: Hidden, Severity: severity, Reason: fmt.Sprintf(format, r)})
		}
	}
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == '\n' {
			line++
		}
		if r == 0 || r == 0x1b {
			report(Caution, "holds the control character %U", r)
		}
		if !invisible(r) {
			continue
		}
		end := i
		for end < len(runes) && invisible(runes[end]) {
			end++
		}
		run := runes[i:end]
		regionFlag := i > 0 && runes[i-1] == blackFlag && len(run) <= longestJoin && run[len(run)-1] == cancelTag
		switch {
		case regionFlag:
		case len(run) > longestJoin, slices.ContainsFunc(run, func(r rune) bool { return r >= firstTag && r <= cancelTag }):
			report(Dangerous, "holds text that cannot be seen, starting with %U", r)
		case slices.Contains(run, '\u202E'):
			report(Caution, "reverses how text is shown with %U", '\u202E')
		case r != '\u00AD' && i > 0 && end < len(runes) && latin(runes[i-1]) && latin(runes[end]):
			report(Caution, "splits a word with the invisible %U", r)
		}
		i = end - 1
	}
	return findings
}

func latin(r rune) bool { return r <= unicode.MaxASCII && unicode.IsLetter(r) }
