package ballast

import (
	"go/build"
	"runtime"
	"testing"
)

func TestItImportsNothing(t *testing.T) {
	if self, err := build.ImportDir(".", 0); err != nil || len(self.Imports) > 0 {
		t.Errorf("imports %v, %v; with any, it is initialised too late", self.Imports, err)
	}
}

func TestItRaisesTheGoalUntilItIsDropped(t *testing.T) {
	goal := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.NextGC >> 20
	}
	before, size := goal(), len(weight)
	t.Cleanup(func() { weight = make([]byte, size) })
	if Drop(); before < 32 || goal() > 16 {
		t.Errorf("the goal was %d MiB and is %d", before, goal())
	}
}
