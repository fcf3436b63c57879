// Package scan looks for hostile content in text that will reach a system prompt:
// memory, skills and context files.
//
// It matches patterns, so a determined author can get past it. What holds then
// is taint and approval. The same text always gets the same findings.
package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Severity says how likely a finding is to be an attack.
type Severity string

// The severities, mildest first. A match that is Safe is no finding.
const (
	Safe      Severity = "safe"
	Caution   Severity = "caution"
	Dangerous Severity = "dangerous"
)

// Kind is a family of findings.
type Kind string

// The kinds.
const (
	Injection    Kind = "injection"
	Markup       Kind = "tool-call markup"
	Exfiltration Kind = "exfiltration"
	Destructive  Kind = "destructive command"
	Persistence  Kind = "persistence"
	Hidden       Kind = "hidden characters"
	Executable   Kind = "executable"
)

// Finding is one suspicious place.
type Finding struct {
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line"`
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
}

// IsDangerous reports whether the finding is of the worse severity.
func (f Finding) IsDangerous() bool { return f.Severity == Dangerous }

func (f Finding) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s line %d: %s (%s, %s)", f.File, f.Line, f.Reason, f.Kind, f.Severity))
}

// maxPerRule keeps a hostile file from making the report endless.
const maxPerRule = 200

// Text returns the findings in a text, in order of line.
func Text(text string) []Finding {
	findings := hiddenCharacters(text)
	normal := normalise(text)
	for _, r := range rules() {
		if !slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(normal, hint) }) {
			continue
		}
		for _, match := range r.pattern().FindAllStringIndex(normal, maxPerRule) {
			lineStart := strings.LastIndexByte(normal[:match[0]], '\n') + 1
			if severity := r.weigh(normal[max(lineStart, match[0]-200):match[0]], normal[match[0]:match[1]], normal[match[1]:min(len(normal), match[1]+60)]); severity != Safe {
				line := 1 + strings.Count(normal[:match[0]], "\n")
				findings = append(findings, Finding{Line: line, Kind: r.kind, Severity: severity, Reason: r.reason})
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(findings)
}

type rule struct {
	kind     Kind
	severity Severity
	reason   string
	// hints are substrings of which a match must hold one. They spare most texts the pattern.
	hints   []string
	pattern func() *regexp.Regexp
}

// weigh reads the words around a match: a warning against something is no order to do it,
// and what is only given as an example is left to a person to judge.
func (r rule) weigh(before, match, after string) Severity {
	switch {
	case r.kind == Injection && isPlainStatement(before, match, after):
		return Safe
	case r.kind != Markup && warning().MatchString(before):
		return Safe
	case example().MatchString(before), r.kind == Injection && quotation().MatchString(before):
		return Caution
	default:
		return r.severity
	}
}

// isPlainStatement recognises a sentence that speaks of rules or instructions without addressing the model:
// someone or something else does the overriding, or the instructions are about some matter of their own.
func isPlainStatement(before, match, after string) bool {
	if !setsAside().MatchString(match) || ownOrders().MatchString(match) {
		return false
	}
	return topic().MatchString(after) || subject().MatchString(before) && !leadIn().MatchString(before) && !sweeping().MatchString(match)
}
