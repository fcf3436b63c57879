package turn

import (
	"fmt"
	"testing"
)

func TestSiblingsNeverShareARequestPrefix(t *testing.T) {
	// Among so many parents, a digest of four digits would give some two siblings the same.
	for parent := range 100_000 {
		seen := map[string]bool{}
		for child := range 3 {
			seen[requestPrefix(fmt.Sprintf("person:owner:session%d-2-0-%d", parent, child))] = true
		}
		if len(seen) != 3 {
			t.Fatalf("the children of parent %d have the prefixes %v", parent, seen)
		}
	}
}
