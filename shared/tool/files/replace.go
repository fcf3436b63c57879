package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/base/charset"
)

// replace tries the text as it is, then with other typography, then as whole lines whose spacing may differ too.
func replace(text, old, replacement string, all bool) (string, error) {
	old, replacement = charset.PlainNewlines(old), charset.PlainNewlines(replacement)
	if strings.TrimSpace(old) == "" {
		return "", errors.New("old_string is empty; write_file replaces a whole file")
	}
	if count := strings.Count(text, old); count > 0 {
		return strings.ReplaceAll(text, old, replacement), unique(count, all)
	}
	spans := findTypeset(text, old)
	if len(spans) == 0 {
		return replaceLines(text, old, replacement, all)
	}
	var out strings.Builder
	done := 0
	for _, span := range spans {
		fresh := retypeset(strings.Split(replacement, "\n"), strings.Split(old, "\n"), strings.Split(text[span[0]:span[1]], "\n"))
		out.WriteString(text[done:span[0]] + strings.Join(fresh, "\n"))
		done = span[1]
	}
	return out.String() + text[done:], unique(len(spans), all)
}

func unique(count int, all bool) error {
	if count > 1 && !all {
		return fmt.Errorf("old_string occurs %d times; add surrounding lines, or set replace_all", count)
	}
	return nil
}

func replaceLines(text, old, replacement string, all bool) (string, error) {
	lines, wanted := strings.Split(text, "\n"), strings.Split(strings.Trim(old, "\n"), "\n")
	places := findLines(lines, wanted)
	if len(places) == 0 {
		return "", errors.New("old_string was not found; copy it from the file, without line numbers" + nearest(lines, wanted))
	}
	var fresh []string
	if replacement != "" {
		fresh = strings.Split(strings.Trim(replacement, "\n"), "\n")
	}
	for _, at := range slices.Backward(places) {
		lines = slices.Replace(lines, at, at+len(wanted), retypeset(reindent(fresh, wanted, lines[at:]), wanted, lines[at:])...)
	}
	return strings.Join(lines, "\n"), unique(len(places), all)
}
