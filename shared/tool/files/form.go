package files

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"talaria/shared/base/charset"
)

var errBinary = errors.New("is not text")

// encodingOf returns the encoding that a call names, or else the file's own.
func encodingOf(data []byte, named string) (charset.Encoding, error) {
	if named != "" {
		return charset.Named(named)
	}
	if start := data[:min(len(data), 8000)]; bytes.IndexByte(start, 0) >= 0 && !strings.HasPrefix(charset.Of(start, "").Name, "utf-16") {
		return charset.Encoding{}, errBinary
	}
	return charset.Of(data, ""), nil
}

// editText hands edit a file as UTF-8 with plain newlines, and saves the result in the file's own form.
func editText(data []byte, named string, edit func(string) (string, error)) (before, after string, saved []byte, err error) {
	form, err := encodingOf(data, named)
	if err != nil {
		return "", "", nil, fmt.Errorf("it %w", err)
	}
	text, _ := form.NewDecoder().String(string(data)) // The round trip shows any loss.
	if back, _ := form.NewEncoder().String(text); back != string(data) {
		if named != "" || strings.HasPrefix(form.Name, "utf-16") {
			return "", "", nil, fmt.Errorf("saving it as %s would change other bytes too", form.Name)
		}
		form = charset.Encoding{Encoding: charmap.ISO8859_1, Name: "iso-8859-1"} // It gives every byte back as it was.
		text, _ = form.NewDecoder().String(string(data))
	}
	body := strings.TrimPrefix(text, "\uFEFF")
	before = charset.PlainNewlines(body)
	if after, err = edit(before); err != nil {
		return "", "", nil, err
	}
	if saved, err = form.NewEncoder().Bytes([]byte(text[:len(text)-len(body)] + withLineEnds(body, before, after))); err != nil {
		err = fmt.Errorf("the new text has characters that %s lacks; if the file has another encoding, name it in the argument encoding", form.Name)
	}
	return before, after, saved, err
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// withLineEnds gives each line of after the end that it had in the original. A new line ends as the one in its place did.
func withLineEnds(original, before, after string) string {
	if original == before {
		return after
	}
	ends := lineEnd.FindAllString(original, -1)
	ends = append(ends, ends[len(ends)-1])
	old, fresh := strings.Split(before, "\n"), strings.Split(after, "\n")
	head, tail := commonEnds(old, fresh)
	moved := map[string][]string{}
	for i := head; i < len(old)-tail && len(old) != len(fresh); i++ {
		moved[old[i]] = append(moved[old[i]], ends[i])
	}
	var out strings.Builder
	for i, line := range fresh[:len(fresh)-1] {
		end := ends[min(i, len(ends)-1)]
		switch {
		case i >= len(fresh)-tail:
			end = ends[i+len(old)-len(fresh)]
		case i >= head && len(moved[line]) > 0:
			end, moved[line] = moved[line][0], moved[line][1:]
		case i >= head:
			end = ends[max(min(i, len(old)-tail-1), 0)]
		}
		out.WriteString(line + end)
	}
	return out.String() + fresh[len(fresh)-1]
}

// commonEnds counts what two sequences share at their start and, beyond that, at their end.
func commonEnds[T comparable](a, b []T) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}
