package clip

import "testing"

func TestTextIsCutBetweenCharacters(t *testing.T) {
	for _, tc := range []struct {
		name       string
		cut        func(string, int) string
		text, want string
		limit      int
	}{
		{"characters that fit stay", Runes, "ééé", "ééé", 3},
		{"the ellipsis counts", Runes, "éééé", "éé…", 3},
		{"one character is only the ellipsis", Runes, "ab", "…", 1},
		{"bytes that fit stay", Bytes, "éé", "éé", 4},
		{"the count includes a character that was split", Bytes, "aéé", "a [4 more bytes left out]", 2},
		{"the longest character is left out whole", Prefix, "a😀", "a", 4},
		{"no room gives nothing", Prefix, "😀", "", 0},
		{"damaged text is not searched to its start", Prefix, "a\x80\x80\x80\x80\x80\x80", "a\x80\x80", 6},
	} {
		if got := tc.cut(tc.text, tc.limit); got != tc.want {
			t.Errorf("%s: %q cut to %d is %q, want %q", tc.name, tc.text, tc.limit, got, tc.want)
		}
	}
}
