// Package guard keeps secrets out of what is shown or stored, and keeps
// requests to addresses that others chose out of private networks.
package guard

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"talaria/shared/base/lazy"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// Shorter values are ordinary words too often to be replaced everywhere.
const shortestSecret = 8

// start is where a key may begin: at the start of a word, also in text whose line breaks, colours or spaces were escaped for JSON or a URL.
const start = `\b|\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[\d;]*[mK]`

var (
	// plainWord is a password that is also a word of ordinary text.
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]{0,12}$`)
	// plainName is a name that only begins as a key does, such as sk-learn-model-comparison. What follows a real key's prefix is random.
	plainName = regexp.MustCompile(`^(?:sk|xai|hf|gsk)(?:[-_]+(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,14})*\d{0,4}|[A-Z]{1,8}\d{0,4}|\d{1,8}[a-z]{0,2}))+[-_]*$`)
)

// Each pattern's first group is context, which stays. A match holds one of the hints, which spare most texts the pattern.
var keyShapes = []struct {
	pattern func() *regexp.Regexp
	hints   []string
}{
	{lazy.Regexp(`(` + start + `|bot)\d{6,12}(?::|%3[Aa])[\w-]{30,}`), []string{":", "%3"}},
	{lazy.Regexp(`(` + start + `)(?:sk|xai|xox[a-z]|xapp|glpat)-[\w-]{20,}`), []string{"sk-", "xai-", "xox", "xapp-", "glpat-"}},
	{lazy.Regexp(`(` + start + `)(?:gh[oprsu]|github_pat|gsk|hf|[sr]k_live)_[A-Za-z0-9_]{24,}`), []string{"gho_", "ghp_", "ghr_", "ghs_", "ghu_", "_pat_", "gsk_", "hf_", "k_live_"}},
	{lazy.Regexp(`(` + start + `)(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})`), []string{"AKIA", "ASIA", "AIza"}},
	{lazy.Regexp(`(` + start + `)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`), []string{".eyJ"}},
	{lazy.Regexp(`(?i)(authorization\\?"?:\s*\\?"?(?:bearer|basic|bot) )[\w.~+/=-]{16,}`), []string{":"}},
	{lazy.Regexp(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`), []string{"-----BEGIN "}},
}

// Redactor removes secrets from text. A nil one knows only the common shapes of keys.
type Redactor struct {
	known *strings.Replacer
	// words matches the secrets that are plain words, where they stand as passwords. It is nil if there are none.
	words *regexp.Regexp
}

// NewRedactor returns a Redactor for these values, as they are and as URLs and JSON write them.
func NewRedactor(secrets ...string) *Redactor {
	var forms, words []string
	for _, secret := range secrets {
		switch {
		case len(secret) < shortestSecret:
		case plainWord.MatchString(secret):
			words = append(words, secret)
		default:
			forms = append(forms, secret, url.QueryEscape(secret), url.PathEscape(secret), escaped(secret), escaped(escaped(secret)))
		}
	}
	// Longest first, or a secret that starts with another would keep its tail.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Redacted)
	}
	r := &Redactor{known: strings.NewReplacer(pairs...)}
	if words != nil {
		r.words = regexp.MustCompile(`((?i:pass(?:word|wd)?|pwd|secret|token|key)\\?["']?\s*[=:]\s*\\?["']?|://[^\s/:@]*:|(?i:bearer) )(?:` + strings.Join(words, "|") + `)\b`)
	}
	return r
}

func escaped(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// Redact replaces the known values, and whatever has the shape of a key.
func (r *Redactor) Redact(text string) string {
	if r != nil {
		if text = r.known.Replace(text); r.words != nil {
			text = r.words.ReplaceAllString(text, "${1}"+Redacted)
		}
	}
	for _, shape := range keyShapes {
		if slices.ContainsFunc(shape.hints, func(hint string) bool { return strings.Contains(text, hint) }) {
			text = redactShape(shape.pattern(), text)
		}
	}
	return text
}

func redactShape(shape *regexp.Regexp, text string) string {
	var out strings.Builder
	done := 0
	for _, match := range shape.FindAllStringSubmatchIndex(text, -1) {
		if from, to := match[3], match[1]; !plainName.MatchString(text[from:to]) {
			out.WriteString(text[done:from] + Redacted)
			done = to
		}
	}
	return out.String() + text[done:]
}
