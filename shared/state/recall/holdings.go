package recall

import "talaria/shared/store"

// Holdings names a scope's index.
func (x *Index) Holdings(scope string) store.Holdings {
	return store.Holdings{Partitions: []string{store.Partition(x.Conversations.Agent, "unindexed", scope)}, Folders: []string{x.blobs(scope)}}
}
