package files

import (
	"strings"
	"testing"
)

func TestReadingAFile(t *testing.T) {
	const polish = "Imi\xea;Miasto\n\xa3ukasz;\xa3\xf3d\x9f\n"
	for _, tc := range []struct {
		name, data string
		in         readArguments
		want       string
	}{
		{"an empty file", "", readArguments{}, `{"content":"","total_lines":0}`},
		{"UTF-8 needs no word", "é", readArguments{}, `{"content":"1|é\n","total_lines":1}`},
		{"the last page", "a\nb\n", readArguments{Offset: 2, Limit: 1}, `{"content":"2|b\n","total_lines":2}`},
		{"a negative offset and limit", "a\rb", readArguments{Offset: -3, Limit: -1}, `1|a\n2|b\n`},
		{"past the end", "a\n", readArguments{Offset: 2}, "has only 1 lines"},
		{"a long line", strings.Repeat("é", 3000), readArguments{}, "é [2000 more bytes left out]"},
		{"many lines", strings.Repeat("\n", 2001), readArguments{Limit: 9999}, `"next_offset":2001`},
		{"many bytes", strings.Repeat(strings.Repeat("x", 3999)+"\n", 30), readArguments{}, `"next_offset":21`},
		{"a legacy encoding is named", "\xc8\xe2\xe0\xed;\xcc\xee\xf1\xea\xe2\xe0", readArguments{}, `1|Иван;Москва\n","total_lines":1,"encoding":"windows-1251"`},
		{"a guess comes with the way to overrule it", polish, readArguments{}, "read again with another encoding"},
		{"the guess is overruled", polish, readArguments{Encoding: "Windows-1250"}, `2|Łukasz;Łódź\n","total_lines":2,"encoding":"windows-1250"}`},
		{"an unknown encoding", polish, readArguments{Encoding: "klingon"}, "no known encoding"},
		{"UTF-16 with no mark", strings.Join(strings.Split("a line of some length\n", ""), "\x00") + "\x00", readArguments{}, "1|a line of some length"},
		{"a program", "\x7fELF\x02\x01\x00\x00", readArguments{}, "is not text"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result, err := Files{}.show(t.Context(), []byte(tc.data), tc.in)
			if err != nil {
				result.Text = err.Error()
			}
			if !strings.Contains(result.Text, tc.want) {
				t.Errorf("got %.300q, want %q", result.Text, tc.want)
			}
		})
	}
}

func TestAGlobMatchesTheEndOfAPath(t *testing.T) {
	for _, tc := range []struct {
		glob, path string
		want       bool
	}{
		{"*.go", "src/a.GO", true},
		{"*.go", "a.go/b", false},
		{"a.go", "data.go", false},
		{"./src/*.{md,txt}", "src/a.txt", true},
		{"src/*.md", "src/deep/a.md", false},
		{"src/**/*.md", "src/deep/a.md", true},
		{"*", ".hidden", true},
	} {
		if matcher, err := compileGlob(tc.glob); err != nil || matcher.MatchString(tc.path) != tc.want {
			t.Errorf("%q on %q: want %t (%v)", tc.glob, tc.path, tc.want, err)
		}
	}
}
