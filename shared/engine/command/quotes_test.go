package command

import "testing"

func TestAQuoteEndsOnlyWithItsOwnKind(t *testing.T) {
	for text, want := range map[string][2]string{
		`"Ada's pills" name Pills`: {"Ada's pills", "name Pills"},
		`“Ada’s pills” name Pills`: {"Ada’s pills", "name Pills"},
		`‘Ada’s pills’ name Pills`: {"Ada’s pills", "name Pills"},
		`„in 2h“ say "hi"`:         {"in 2h", `say "hi"`},
		`"in 2h"drink`:             {"in 2h", "drink"},
		`'in 2h'`:                  {"in 2h", ""},
	} {
		if first, rest, ok := quoted(text); !ok || [2]string{first, rest} != want {
			t.Errorf("quoted(%s) = %q, %q, %t", text, first, rest, ok)
		}
	}
	for text, want := range map[string]string{`"Ada's"`: "Ada's", `"Dune" or "Emma"`: `"Dune" or "Emma"`, `'tis`: "'tis", "": ""} {
		if got := unquote(text); got != want {
			t.Errorf("unquote(%s) = %s, want %s", text, got, want)
		}
	}
}
