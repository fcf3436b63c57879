//go:build !linux

package runner

// mark does nothing here. The function runs on Linux, and elsewhere only in tests.
type mark struct{}

func newMark() mark { return mark{} }

func (mark) put(int) error { return nil }

func (mark) endAll() error { return nil }
