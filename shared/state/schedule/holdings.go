package schedule

import (
	"context"

	"talaria/shared/store"
)

// Holdings names a person's time zone, and the jobs that they made with their results.
func (s *Store) Holdings(ctx context.Context, person string) (store.Holdings, error) {
	held := store.Holdings{Keys: []store.Key{s.zoneKey(person)}}
	jobs, err := s.List(ctx, AnyScope)
	for _, job := range jobs {
		if job.Creator.Person == person {
			held.Keys = append(held.Keys, s.jobKey(job.ID))
			held.Partitions, held.Folders = append(held.Partitions, s.runsPartition(job.ID)), append(held.Folders, s.blobPrefix(job.ID))
		}
	}
	return held, err
}
