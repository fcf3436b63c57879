package email

import (
	"regexp"
	"slices"
	"strings"
)

var (
	forwardSubject = regexp.MustCompile(`(?i)^\s*\[?(fwd?|wg|tr|rv|enc|vs|转发|転送)\s*[:：]`)
	forwardMarker  = regexp.MustCompile(`(?im)^[>\s-]*(begin )?forwarded message[\s:-]*$`)
	signature      = regexp.MustCompile(`(?m)^-- $`)
	attribution    = regexp.MustCompile(`^(On|Am|Le|El|Il|Op|Em) .*\d|\d.*<\S+@\S+>`)
	blankLines     = regexp.MustCompile(`\n{3,}`)
)

// ownWords removes from a reply the mail that it answers, the line that introduces that, and the signature.
func ownWords(text string) string {
	if at := olderMailAt(text); at >= 0 {
		text = text[:at]
	}
	if at := signature.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	var own []string
	quoting := false
	for line := range strings.Lines(text) {
		switch quoted := strings.HasPrefix(line, ">"); {
		case !quoted:
			own, quoting = append(own, line), quoting && strings.TrimSpace(line) == ""
		case !quoting:
			own, quoting = append(withoutAttribution(own), "\n"), true
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(strings.Join(own, ""), "\n\n"))
}

// withoutAttribution drops a closing "On Monday 3, Ada wrote:", which may be wrapped once.
func withoutAttribution(lines []string) []string {
	for len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "" {
		lines = lines[:len(lines)-1]
	}
	if len(lines) == 0 || !strings.HasSuffix(strings.TrimSpace(lines[len(lines)-1]), ":") {
		return lines
	}
	tail := max(0, len(lines)-2)
	for i, line := range slices.Backward(lines[tail:]) {
		if attribution.MatchString(line) {
			return lines[:tail+i]
		}
	}
	return lines
}
