//go:build !linux

package lazy

// Unmap does nothing but on Linux.
func Unmap() {}
