package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

const mebibyte = 1 << 20

// samples are repeated measurements of one thing.
type samples []float64

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// atMost prints a figure beside its target. A miss fails the benchmark without stopping it, so that the other figures still come.
func atMost(b *testing.B, what string, got, target float64) {
	verdict := "met"
	if got > target {
		verdict = "MISSED"
		b.Fail()
	}
	fmt.Printf("%s: %s is %.3g; at most %.3g: %s\n", b.Name(), what, got, target, verdict)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
