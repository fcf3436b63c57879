package platform

import (
	"context"
	"hash/crc32"
	"time"

	"talaria/shared/store"
)

// PollKind is the kind of the record that says when a deployment next polls a platform.
const PollKind = "poll"

// PollKey names that record.
func PollKey(agent, name string) store.Key {
	return store.Key{Partition: store.Partition(agent, PollKind, name), Sort: "next"}
}

// NextPoll is the agent's first time after now. Each agent has its own offset within the interval, so that they do not all poll at once.
func NextPoll(agent string, every time.Duration, now time.Time) time.Time {
	offset := time.Duration(crc32.ChecksumIEEE([]byte(agent))) * time.Second % every
	return now.Add(-offset).Truncate(every).Add(every + offset)
}

// SchedulePoll sets the time of the next poll.
func SchedulePoll(ctx context.Context, st store.Store, agent, name string, at time.Time) error {
	if err := st.Table.Commit(ctx, store.Put(store.Item{Key: PollKey(agent, name), Due: at})); err != nil {
		return err
	}
	return st.Timers.Set(ctx, PollKey(agent, name), at)
}
