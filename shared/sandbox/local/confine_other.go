//go:build !linux

package local

import "os/exec"

// Confined reports whether this kernel can keep a command inside its workspace.
func Confined() bool { return false }

func startConfined(cmd *exec.Cmd, _ Folder) error { return cmd.Start() }

// Launch does nothing here.
func Launch([]string) {}

func veiled(*exec.Cmd, Folder) {}

func veilProbe() func(Folder) bool { return func(Folder) bool { return false } }
