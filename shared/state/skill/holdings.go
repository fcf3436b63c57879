package skill

import "talaria/shared/store"

// Holdings names a scope's own skills, with every version. Those that it shared stay.
func (s *Store) Holdings(scope string) store.Holdings {
	return store.Holdings{
		Ranges:     []store.Key{{Partition: store.Partition(s.Agent, "skills"), Sort: scope + "/"}},
		Partitions: []string{s.versionKey(Skill{Scope: scope}, 0).Partition},
		Folders:    []string{s.blobRoot() + scope + "/"},
	}
}
