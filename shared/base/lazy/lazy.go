// Package lazy keeps work and memory out of a process's start, where every command and cold function would pay for it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern on first use. It panics then if the pattern is wrong.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
