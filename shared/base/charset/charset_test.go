package charset

import "testing"

func TestATieBetweenCharsetsAlwaysGoesToLatin1(t *testing.T) {
	// Latin-2 fits these bytes as well, and reads the à as ŕ.
	for range 500 {
		if got := Decode([]byte("<p>Un caf\xe9 \xe0 No\xebl"), "text/html"); got != "<p>Un café à Noël" {
			t.Fatalf("Decode = %q", got)
		}
	}
}
