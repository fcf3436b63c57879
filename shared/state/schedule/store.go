package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// RecordKind is the part of a partition name that marks a job.
const RecordKind = "job"

// AnyScope stands for every scope, for the owner at the command line.
const AnyScope = ""

const completedLifetime = 30 * 24 * time.Hour

// ErrNoJob means that there is no such job.
var ErrNoJob = errors.New("there is no job")

// Store reads and writes one agent's jobs.
type Store struct {
	Conversations *conversation.Store
	// Config and Platforms may be nil where jobs are only started.
	Config *config.Config
	// Platforms name the chat platforms that results can go to.
	Platforms []string
}

// Starter returns a Store that can start runs, which needs no settings.
func Starter(agent string, st store.Store) *Store {
	return &Store{Conversations: &conversation.Store{Agent: agent, Store: st}}
}

func (s *Store) jobKey(id string) store.Key {
	return store.Key{Partition: store.Partition(s.Conversations.Agent, RecordKind), Sort: id}
}

func (s *Store) put(job Job) store.Write {
	item := store.Item{Key: s.jobKey(job.ID), Data: store.Encode(job), Due: job.Next}
	if job.State == Completed {
		item.Expires = time.Now().Add(completedLifetime)
	}
	return store.Replace(item, job.version)
}

// Get returns the job with an id, or ErrNoJob.
func (s *Store) Get(ctx context.Context, id string) (Job, error) {
	job, version, err := store.Load[Job](ctx, s.Conversations.Store.Table, s.jobKey(id))
	if err == nil && version == 0 {
		err = fmt.Errorf("%w %.64q", ErrNoJob, id)
	}
	job.version = version
	return job, err
}

func (s *Store) matching(ctx context.Context, keep func(Job) bool) ([]Job, error) {
	jobs, err := store.List[Job](ctx, s.Conversations.Store.Table, store.Query{Partition: store.Partition(s.Conversations.Agent, RecordKind)})
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(jobs, func(job Job) bool { return !keep(job) }), err
}

// List returns a scope's timed jobs, oldest first.
func (s *Store) List(ctx context.Context, scope string) ([]Job, error) {
	return s.matching(ctx, func(job Job) bool { return job.When.Kind != OnEvent && (scope == AnyScope || job.Scope == scope) })
}

// Routes returns the jobs that events start.
func (s *Store) Routes(ctx context.Context) ([]Job, error) {
	return s.matching(ctx, func(job Job) bool { return job.When.Kind == OnEvent })
}

// SkillsInUse names the skills that a scope's jobs and routes still need.
func (s *Store) SkillsInUse(ctx context.Context, scope string) ([]string, error) {
	jobs, err := s.matching(ctx, func(job Job) bool { return job.State != Completed && (scope == AnyScope || job.Scope == scope) })
	var names []string
	for _, job := range jobs {
		names = append(names, job.Skills...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// Find returns the job of a scope that has this id or name.
func (s *Store) Find(ctx context.Context, scope, name string) (Job, error) {
	jobs, err := s.List(ctx, scope)
	if err != nil {
		return Job{}, err
	}
	name = strings.TrimSpace(name)
	jobs = slices.DeleteFunc(jobs, func(job Job) bool { return !strings.EqualFold(job.ID, name) && !strings.EqualFold(job.Name, name) })
	if live := slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return job.State == Completed }); len(live) == 1 {
		return live[0], nil
	}
	switch len(jobs) {
	case 0:
		return Job{}, fmt.Errorf("%w %.64q; list the jobs to see their ids", ErrNoJob, name)
	case 1:
		return jobs[0], nil
	default:
		return Job{}, fmt.Errorf("%d jobs are named %q; list the jobs and give an id", len(jobs), name)
	}
}

// update changes a job and sets its timer.
func (s *Store) update(ctx context.Context, id string, change func(*Job) error) (job Job, err error) {
	err = store.Retry(ctx, func() error {
		if job, err = s.Get(ctx, id); err != nil {
			return err
		}
		if err := change(&job); err != nil {
			return err
		}
		return s.Conversations.Store.Table.Commit(ctx, s.put(job))
	})
	if err == nil {
		s.armOrSweep(ctx, job)
	}
	return job, err
}

func (s *Store) arm(ctx context.Context, job Job) error {
	if job.Next.IsZero() {
		return nil
	}
	return s.Conversations.Store.Timers.Set(ctx, s.jobKey(job.ID), job.Next)
}

// armOrSweep is for a job that is already stored: reporting a failure would invite a second copy of it.
func (s *Store) armOrSweep(ctx context.Context, job Job) {
	if err := s.arm(ctx, job); err != nil {
		slog.WarnContext(ctx, "a job's timer is left to the sweep", "agent", s.Conversations.Agent, "job", job.ID, "error", err)
	}
}

// Pause stops a job from running, even if its timer has fired already.
func (s *Store) Pause(ctx context.Context, id string) (Job, error) {
	return s.update(ctx, id, func(job *Job) error {
		job.State, job.Next = Paused, time.Time{}
		return nil
	})
}

// Resume lets a paused job run again, from its next time.
func (s *Store) Resume(ctx context.Context, id string) (Job, error) {
	return s.update(ctx, id, func(job *Job) error {
		if job.State == Paused {
			job.Failures = 0
			job.plan(time.Now())
		}
		return nil
	})
}

// Remove deletes a job and its stored results. The records of its runs expire by themselves.
func (s *Store) Remove(ctx context.Context, id string) error {
	if err := s.Conversations.Store.Table.Commit(ctx, store.Delete(s.jobKey(id)), store.Delete(s.memoryKey(id))); err != nil {
		return err
	}
	blobs, err := s.Conversations.Store.Blobs.List(ctx, s.blobPrefix(id))
	for _, blob := range blobs {
		if err := s.Conversations.Store.Blobs.Delete(ctx, blob.Name); err != nil {
			return fmt.Errorf("the job is removed, but not all of its results: %w", err)
		}
	}
	return err
}
