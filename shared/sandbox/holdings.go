package sandbox

import "talaria/shared/store"

// Holdings names the blobs of a place: its workspace, its checkpoints, and the files that were sent from it.
func (p Place) Holdings() (held store.Holdings) {
	for _, kind := range []string{"workspace", "checkpoints", "sent"} {
		held.Folders = append(held.Folders, p.Agent+"/"+kind+"/"+p.Slug()+"/")
	}
	return held
}
