package lazy

import (
	"os"
	"slices"
	"testing"
)

func TestOnlyUntouchedReadOnlyPagesOfTheProgramAreUnmapped(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7    /my bin/talaria
Rss:                   4 kB
Anonymous:             0 kB
2000-3000 r--p 00001000 fe:00 7    /my bin/talaria
Anonymous:             4 kB
3000-4000 rw-p 00002000 fe:00 7    /my bin/talaria
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
5000-6000 r-xp 00000000 fe:00 8    /lib/libc.so
Anonymous:             0 kB
`
	if got, want := cleanMappings(smaps, "/my bin/talaria"), []span{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("cleanMappings = %x, want %x", got, want)
	}
}

func TestThisProgramIsFoundAndRunsOnAfterUnmapping(t *testing.T) {
	Unmap()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	program, _ := os.Executable()
	if len(cleanMappings(string(smaps), program)) == 0 {
		t.Errorf("no mapping of %s was found in:\n%s", program, smaps)
	}
}
