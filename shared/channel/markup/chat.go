package markup

import "strings"

// Stars is the markup of WhatsApp, which has no escapes and no links.
type Stars struct{}

// Escape implements Dialect.
func (Stars) Escape(text string, _ bool) string { return text }

// Wrap implements Dialect.
func (Stars) Wrap(mark Mark, detail, inner string) string {
	switch mark {
	case Quote, Link:
		return Plain{}.Wrap(mark, detail, inner)
	case Block:
		// A fence cannot be made longer, so one inside is broken up with a zero-width space.
		return "```\n" + strings.ReplaceAll(strings.TrimSuffix(inner, "\n"), "```", "`\u200b`\u200b`") + "\n```"
	}
	delimiter := [markCount]string{Bold: "*", Italic: "_", Strike: "~", Code: "`"}[mark]
	if strings.Contains(inner, delimiter) {
		return inner
	}
	lines := strings.Split(inner, "\n") // These marks end with their line.
	for i, line := range lines {
		if strings.TrimSpace(line) != "" {
			lines[i] = surround(line, delimiter)
		}
	}
	return strings.Join(lines, "\n")
}

// Mrkdwn is Slack's markup. Its escapes keep a reply from mentioning anyone.
type Mrkdwn struct{}

// Escape implements Dialect.
func (Mrkdwn) Escape(text string, _ bool) string { return htmlEscapes.Replace(text) }

// Wrap implements Dialect.
func (Mrkdwn) Wrap(mark Mark, detail, inner string) string {
	if mark == Link {
		return "<" + strings.ReplaceAll(htmlEscapes.Replace(detail), "|", "%7C") + "|" + strings.ReplaceAll(inner, "\n", " ") + ">"
	}
	wrapped := Stars{}.Wrap(mark, detail, inner)
	if mark >= Bold && strings.ContainsFunc(inner, isCJK) {
		return "\u200b" + wrapped + "\u200b" // Slack sees a mark only at the edge of a word.
	}
	return wrapped
}

// Clip shortens a label to at most limit UTF-16 units.
func Clip(text string, limit int) string {
	if UTF16(text) <= limit {
		return text
	}
	runes := []rune(text)
	runes = runes[:min(len(runes), limit-1)]
	for UTF16(string(runes)) >= limit {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}
