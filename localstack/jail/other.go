//go:build !linux

package main

import "errors"

func arrangeDisk([]string) error { return errors.ErrUnsupported }

// filterCalls has nothing to refuse, since those calls are Linux's.
func filterCalls() error { return nil }
