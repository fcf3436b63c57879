package approval

import "talaria/shared/store"

// Holdings names a person's standing approvals.
func Holdings(agent, person string) store.Holdings {
	return store.Holdings{Partitions: []string{store.Partition(agent, "approvals", person)}}
}
