package memory

import "talaria/shared/store"

// Holdings names a scope's files, their history and what waits for approval.
func (s *Store) Holdings(scope string) store.Holdings {
	return store.Holdings{Partitions: []string{store.Partition(s.Agent, "memory", scope)}}
}
