// Package bench holds the benchmarks of the whole product. `make bench` runs them.
//
// Where a peer or a floor exists, its runs alternate with ours, so that their ratio holds on a noisy machine.
package bench
