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

// Each pattern's first group is context, which stays. A match holds one of the hints, which spare most texts the pattern.
var keyShapes = []struct {
	pattern func() *regexp.Regexp
	hints   []string
}{
	{lazy.Regexp(`(\b|bot)\d{6,12}(?::|%3[Aa])[\w-]{30,}`), []string{":", "%3"}},
	{lazy.Regexp(`(\b)(?:sk|xai|xox[a-z]|xapp|glpat)-[\w-]{20,}`), []string{"sk-", "xai-", "xox", "xapp-", "glpat-"}},
	{lazy.Regexp(`(\b)(?:gh[oprsu]|github_pat|gsk|hf|[sr]k_live)_[A-Za-z0-9_]{24,}`), []string{"gho_", "ghp_", "ghr_", "ghs_", "ghu_", "_pat_", "gsk_", "hf_", "k_live_"}},
	{lazy.Regexp(`(\b)(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})`), []string{"AKIA", "ASIA", "AIza"}},
	{lazy.Regexp(`(\b)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`), []string{".eyJ"}},
	{lazy.Regexp(`(?i)(authorization"?:\s*"?(?:bearer|basic|bot) )[\w.~+/=-]{16,}`), []string{":"}},
	{lazy.Regexp(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`), []string{"-----BEGIN "}},
}

// Redactor removes secrets from text. A nil one knows only the common shapes of keys.
type Redactor struct{ known *strings.Replacer }

// NewRedactor returns a Redactor for these values, as they are and as URLs and JSON write them.
func NewRedactor(secrets ...string) *Redactor {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			quoted := strconv.Quote(secret)
			forms = append(forms, secret, url.QueryEscape(secret), url.PathEscape(secret), quoted[1:len(quoted)-1])
		}
	}
	// Longest first, or a secret that starts with another would keep its tail.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Redacted)
	}
	return &Redactor{known: strings.NewReplacer(pairs...)}
}

// Redact replaces the known values, and whatever has the shape of a key.
func (r *Redactor) Redact(text string) string {
	if r != nil {
		text = r.known.Replace(text)
	}
	for _, shape := range keyShapes {
		if slices.ContainsFunc(shape.hints, func(hint string) bool { return strings.Contains(text, hint) }) {
			text = shape.pattern().ReplaceAllString(text, "${1}"+Redacted)
		}
	}
	return text
}
