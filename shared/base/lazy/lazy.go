// Package lazy compiles the patterns of large rule tables on first use, since most runs need few of them.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern on first use. It panics then if the pattern is wrong.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
