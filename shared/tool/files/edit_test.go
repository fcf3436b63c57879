package files

import (
	"strings"
	"testing"
)

func patched(before string, in patchArguments) (string, error) {
	in.Path = "f"
	changes, err := in.changes()
	if err != nil {
		return "", err
	}
	_, _, saved, err := editText([]byte(before), in.Encoding, changes[0].edit)
	return string(saved), err
}

func swap(old, fresh string) patchArguments { return patchArguments{Old: old, New: &fresh} }

func hunk(body string) patchArguments { return patchArguments{Patch: "*** Update File: f\n" + body} }

func TestAPatchChangesOnlyWhatWasAskedFor(t *testing.T) {
	for _, tc := range []struct {
		name, before string
		in           patchArguments
		after        string
	}{
		{"a digit among typography", "He said “pay 40” — twice…\n", swap(`He said "pay 40" - twice...`, `He said "pay 45" - twice...`), "He said “pay 45” — twice…\n"},
		{"part of a line", "So: it’s 4 — or so. End\n", swap("it's 4 -- or", "it's 5 -- or"), "So: it’s 5 — or so. End\n"},
		{"two changes around a quote", "1 “a” 2", swap(`1 "a" 2`, `3 "a" 4`), "3 “a” 4"},
		{"context lines and inner spacing", "\t“a”\n\tx  =  1 \n", swap("\"a\"\nx = 1", "\"a\"\nnew\nx = 2"), "\t“a”\n\tnew\n\tx  =  2 \n"},
		{"a space that does not break", "3\u00a0€ each", swap("3 € each", "4 € each"), "4\u00a0€ each"},
		{"typography, when that is the change", "“a”", swap("“a”", `"a"`), `"a"`},
		{"a hunk among typography", "a\n“b” 1\n", hunk(" a\n-\"b\" 1\n+\"b\" 2"), "a\n“b” 2\n"},
		{"mixed line ends", "a\r\nb 1\r\nc\nd\r\n", swap("b 1\nc", "b 2\nc"), "a\r\nb 2\r\nc\nd\r\n"},
		{"a new line among mixed ends", "a\nb\r\nc\n", swap("b", "b\nx"), "a\nb\r\nx\r\nc\n"},
		{"lines between two changes", "k\r\na\nb\r\nk\n", patchArguments{Old: "k\n", New: new(""), All: true}, "a\nb\r\n"},
		{"a hunk among mixed ends", "a\r\nb\r\nc\n", hunk("-b\n+x"), "a\r\nx\r\nc\n"},
		{"old Mac line ends", "a\rb\r", swap("a\nb", "a\nc"), "a\rc\r"},
		{"no final newline", "a\r\nb", hunk(" b\n+c"), "a\r\nb\r\nc"},
		{"Windows-1252", "Tea: 3 \x80\n", swap("3 €", "4 €"), "Tea: 4 \x80\n"},
		{"Windows-1251", "\xc8\xe2\xe0\xed \xcf\xe5\xf2\xf0\xee\xe2;\xcc\xee\xf1\xea\xe2\xe0", swap("Москва", "Омск"), "\xc8\xe2\xe0\xed \xcf\xe5\xf2\xf0\xee\xe2;\xce\xec\xf1\xea"},
		{"a named encoding", "\xa3\xf3d\x9f 1", patchArguments{Old: "Łódź 1", New: new("Łódź ż"), Encoding: "cp1250"}, "\xa3\xf3d\x9f \xbf"},
		{"bytes that mean nothing", "\x81\x8d\xff a", swap("a", "b"), "\x81\x8d\xff b"},
		{"a big-endian mark", "\xfe\xff\x00a", swap("a", "é"), "\xfe\xff\x00\xe9"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, err := patched(tc.before, tc.in); got != tc.after || err != nil {
				t.Errorf("%q became %q (%v), want %q", tc.before, got, err, tc.after)
			}
		})
	}
}

func TestAPatchThatDoesNotFitSaysWhy(t *testing.T) {
	const file = "name: shop\nport: 8080\ntimeout_seconds: 30\nretries: 3\n"
	for _, tc := range []struct {
		name, before string
		in           patchArguments
		want         string
	}{
		{"a near miss", file, swap("timeout_secs: 30\nretries: 5", "x"), "The nearest match is:\n3|timeout_seconds: 30\n4|retries: 3\n"},
		{"a hunk's near miss", file, hunk("-port: 8000\n+port: 1"), "The nearest match is:\n2|port: 8080\n"},
		{"twice, but for typography", "“a” „a“", swap(`"a"`, "b"), "occurs 2 times"},
		{"a hunk that fits twice", "a\na\n", hunk("-a\n+b"), "fits 2 places"},
		{"nothing to find", file, swap(" \n", "x"), "old_string is empty"},
		{"no text", "\x00\x01a", swap("a", "b"), "is not text"},
		{"a letter that cannot be saved", "Tea: 3 \x80\n", swap("Tea", "茶"), "lacks; if the file has another encoding"},
		{"an unknown encoding", file, patchArguments{Old: "a", New: new("b"), Encoding: "klingon"}, "no known encoding"},
		{"no header", file, patchArguments{Patch: "-a\n+b"}, "*** Begin Patch"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := patched(tc.before, tc.in); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
	if _, err := patched(file, swap("quite unlike anything", "x")); err == nil || strings.Contains(err.Error(), "nearest") {
		t.Errorf("a text like none in the file gave %v", err)
	}
}
