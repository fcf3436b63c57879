// Package clip cuts text to a limit without splitting a character.
package clip

import (
	"fmt"
	"unicode/utf8"
)

// Runes keeps text within a positive number of characters. The last is an ellipsis if any were cut.
func Runes(text string, limit int) string {
	count, last := 0, 0
	for i := range text {
		if count == limit {
			return text[:last] + "…"
		}
		count, last = count+1, i
	}
	return text
}

// Prefix is the start of text, in at most limit bytes and with no mark.
func Prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > max(0, limit-utf8.UTFMax+1) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Bytes is Prefix and then how much was cut, for a reader who might take the start for the whole.
func Bytes(text string, limit int) string {
	start := Prefix(text, limit)
	if len(start) == len(text) {
		return text
	}
	return fmt.Sprintf("%s [%d more bytes left out]", start, len(text)-len(start))
}
