package command

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Phones curl quotes, and each language in its own direction.
const doubleQuotes, singleQuotes = "\"“”„«»", "'‘’"

// quoted splits off a first argument in quotes. An apostrophe inside a word does not end it.
func quoted(text string) (first, rest string, ok bool) {
	opening, size := utf8.DecodeRuneInString(text)
	double, inner := strings.ContainsRune(doubleQuotes, opening), text[size:]
	if !double && !strings.ContainsRune(singleQuotes, opening) {
		return "", text, false
	}
	for i, r := range inner {
		_, width := utf8.DecodeRuneInString(inner[i:])
		after := inner[i+width:]
		next, _ := utf8.DecodeRuneInString(after)
		if double && strings.ContainsRune(doubleQuotes, r) || !double && strings.ContainsRune(singleQuotes, r) && !unicode.IsLetter(next) {
			return inner[:i], strings.TrimSpace(after), true
		}
	}
	return "", text, false
}

// unquote takes off quotes that hold the whole text.
func unquote(text string) string {
	if inner, rest, ok := quoted(text); ok && rest == "" {
		return inner
	}
	return text
}
