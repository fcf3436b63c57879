// Package ballast spares a program's start its garbage collections.
//
// Packages build some 9 MB of tables before main, all of it live, and the collector would run
// twice over them. The ballast raises its first goal, and is never touched, so it takes no memory.
// This package must import nothing: that has it initialised before those packages.
package ballast

var weight = make([]byte, 16<<20)

// Drop returns the collector to its usual pace, from its next run on. Call it from main.
func Drop() { weight = nil }
