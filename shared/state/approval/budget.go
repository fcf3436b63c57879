package approval

import (
	"errors"
	"io"
	"runtime"

	"mvdan.cc/sh/v3/syntax"
)

// A few bytes of shell can expand without end, so checking has limits. What passes one is refused.
const (
	maxCommandBytes = 256 << 10
	// maxWork counts bytes parsed, nodes visited and bytes expanded.
	maxWork = 1_000_000
	// maxFrames is the stack of a parser that is some hundreds of brackets deep.
	maxFrames = 2000
)

var errTooComplex = errors.New("not run: this is too long, or too deeply nested, to be checked; split it up, or put its data in a file")

// spend reports whether there is room for more work.
func (s *script) spend(work int) bool {
	s.work += work
	return !s.tooComplex()
}

func (s *script) tooComplex() bool { return s.work > maxWork }

// walk is syntax.Walk within the limits. A long pipeline is parsed in a loop, but is walked by recursion.
func (s *script) walk(root syntax.Node, visit func(syntax.Node)) {
	depth := 0
	syntax.Walk(root, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
			return true
		case depth > maxFrames:
			return s.spend(maxWork + 1)
		case !s.spend(1):
			return false
		}
		depth++
		visit(node)
		return true
	})
}

// shallow ends its text once its reader's stack is deep, since the parser has no limit of its own.
type shallow struct{ io.Reader }

func (r shallow) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooComplex
	}
	return r.Reader.Read(p)
}
