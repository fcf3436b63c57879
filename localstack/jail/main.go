// Jail runs a program under the restrictions that Lambda puts on a function.
//
// Usage: jail [PLACE=SOURCE...] -- PROGRAM [ARGUMENT...]
//
// It always refuses the system calls that Lambda refuses. Given places, it must start with the right to mount:
// it then shows each source at its place, and leaves nothing writable but /tmp.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
)

func main() {
	runtime.LockOSThread() // The filter is this thread's, which goes on to become the program.
	split := slices.Index(os.Args, "--")
	if split < 0 || split == len(os.Args)-1 {
		fmt.Fprintln(os.Stderr, "usage: jail [PLACE=SOURCE...] -- PROGRAM [ARGUMENT...]")
		os.Exit(2)
	}
	places, command := os.Args[1:split], os.Args[split+1:]
	var err error
	if len(places) > 0 {
		err = arrangeDisk(places)
	}
	if err == nil {
		err = filterCalls()
	}
	if err == nil {
		err = syscall.Exec(command[0], command, os.Environ())
	}
	fmt.Fprintln(os.Stderr, "jail:", err)
	os.Exit(1)
}
