package schedule

import (
	"context"
	"fmt"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// Create is Store.Create, after trying the job's watch if it has one.
func (r *Runner) Create(ctx context.Context, job Job) (Job, error) {
	if err := r.checkRoom(ctx, job); err != nil {
		return job, err
	}
	if err := r.takeBaseline(ctx, job); err != nil {
		return job, err
	}
	return r.Store.Create(ctx, job)
}

// Edit is Store.Edit, after trying a watch that the draft changes.
func (r *Runner) Edit(ctx context.Context, scene conversation.Scene, id string, draft Draft) (Job, error) {
	before, err := r.Get(ctx, id)
	if err != nil {
		return before, err
	}
	after, err := r.Amend(ctx, scene, before, draft)
	if err == nil && after.Watch.source() != before.Watch.source() {
		err = r.takeBaseline(ctx, after)
	}
	if err != nil {
		return before, err
	}
	return r.Store.Edit(ctx, scene, id, draft)
}

// takeBaseline looks at a source as a run would, so that a fault shows at once and the first change is reported.
func (r *Runner) takeBaseline(ctx context.Context, job Job) error {
	if !job.Watches() {
		return nil
	}
	run := newRun(job, time.Now(), "baseline")
	first := opening(job, run, run.ID, "")
	seen, err := r.observe(ctx, conversation.Scene{Conversation: first.Conversation, Input: first.Input}, job.Watch)
	if err != nil {
		return fmt.Errorf("nothing was saved, because the watch failed when it was tried: %w", err)
	}
	st := r.Conversations.Store
	last, _, err := store.Load[memory](ctx, st.Table, r.memoryKey(job.ID))
	if err != nil {
		return err
	}
	old := last.Snapshot
	last.Snapshot, last.Digest, last.Source = r.snapshotName(run), digestOfLines(seen), job.Watch.source()
	if _, err := st.Blobs.Put(ctx, last.Snapshot, []byte(seen), store.BlobCondition{}); err != nil {
		return fmt.Errorf("keep what the watch saw: %w", err)
	}
	if err := st.Table.Commit(ctx, store.Put(store.Item{Key: r.memoryKey(job.ID), Data: store.Encode(last)})); err != nil {
		return err
	}
	if old != "" && old != last.Snapshot {
		_ = st.Blobs.Delete(ctx, old) // If it stays, it goes with the job.
	}
	return nil
}
