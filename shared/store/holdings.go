package store

import (
	"slices"
	"strings"
)

// Holdings names the records and blobs that one store keeps for someone, so that they can be erased and nothing else is.
type Holdings struct {
	Partitions []string
	// Families are the starts of partitions, each of which goes on for one more part, without a colon.
	Families []string
	// Ranges are the items of a partition whose sort keys start with Sort.
	Ranges []Key
	Keys   []Key
	// Folders are the prefixes of blobs.
	Folders []string
}

// Has reports whether a record is among them.
func (h Holdings) Has(key Key) bool {
	return slices.Contains(h.Partitions, key.Partition) || slices.Contains(h.Keys, key) ||
		slices.ContainsFunc(h.Ranges, func(r Key) bool { return r.Partition == key.Partition && strings.HasPrefix(key.Sort, r.Sort) }) ||
		slices.ContainsFunc(h.Families, func(family string) bool {
			rest, ok := strings.CutPrefix(key.Partition, family)
			return ok && !strings.Contains(rest, ":")
		})
}
