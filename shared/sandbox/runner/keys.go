package runner

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// ShedKeys starts this program afresh without the role's keys, which it never uses, and returns if there are none.
// A command can read its parent's first environment in /proc, and Lambda refuses the prctl that would close that file.
func ShedKeys() error {
	all := os.Environ()
	rest := slices.DeleteFunc(slices.Clone(all), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}, name)
	})
	if len(rest) == len(all) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, rest)
}
