// Measure runs a program, and writes its nanoseconds and peak resident bytes to the file named first.
//
// A child's peak starts at its parent's size, so the parent must be as small as this one.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	program := exec.Command(os.Args[2], os.Args[3:]...)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	began := time.Now()
	if err := program.Run(); err != nil {
		log.Fatal(err)
	}
	took := time.Since(began)
	peak := program.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	if err := os.WriteFile(os.Args[1], fmt.Append(nil, took.Nanoseconds(), peak), 0o600); err != nil {
		log.Fatal(err)
	}
}
