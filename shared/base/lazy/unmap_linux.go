package lazy

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Unmap hands the program's code and constants back to the file cache, from which whatever is used again comes back.
// It is for the start of main: some 270 packages' initialisers have by then mapped about 25 MiB, much of it for the last time.
func Unmap() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // Without it the process is only larger.
	program, _ := os.Executable()
	for _, pages := range cleanMappings(string(mappings), program) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, pages.from, pages.to-pages.from, syscall.MADV_DONTNEED)
	}
}

type span struct{ from, to uintptr }

// cleanMappings lists the read-only mappings of a file that hold nothing but its bytes.
// Any other would lose what a loader or a debugger wrote there.
func cleanMappings(smaps, file string) (clean []span) {
	var candidate *span
	for line := range strings.Lines(smaps) {
		if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if candidate != nil && strings.TrimSpace(size) == "0 kB" {
				clean = append(clean, *candidate)
			}
			candidate = nil
		} else if strings.HasSuffix(line, " "+file+"\n") {
			var pages span
			var rights string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &pages.from, &pages.to, &rights); err == nil && !strings.Contains(rights, "w") {
				candidate = &pages
			}
		}
	}
	return clean
}
