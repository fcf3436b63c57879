package learn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"talaria/shared/config"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
	"talaria/shared/store"
)

const (
	reportPrefix   = "curator-report/"
	reportLifetime = 365 * 24 * time.Hour
)

// Curator tidies the skills that an agent wrote itself. All that it does can be rolled back.
type Curator struct {
	Skills *skill.Store
	Models interface {
		Complete(context.Context, llm.Request) (llm.Response, error)
	}
	// Every of zero means that it runs only when asked.
	Every, StaleAfter, ArchiveAfter time.Duration
	Consolidate                     bool
	// Tell, if set, passes a scope's part of a report to its people.
	Tell func(ctx context.Context, scope, id, text string) error
}

// NewCurator reads an agent's settings. A suspended agent's never runs.
func NewCurator(cfg *config.Config, conversations *conversation.Store, skills *skill.Store, models *llm.Service) *Curator {
	const day = 24 * time.Hour
	settings := cfg.Curator
	c := &Curator{
		Skills: skills, Models: models, Consolidate: settings.Consolidate, Tell: conversations.Tell,
		StaleAfter: time.Duration(settings.StaleAfterDays) * day, ArchiveAfter: time.Duration(settings.ArchiveAfterDays) * day,
	}
	if settings.Enabled && !cfg.Suspended() {
		c.Every = time.Duration(settings.IntervalHours) * time.Hour
	}
	return c
}

// Action is one thing that the curator did, or would do.
type Action struct {
	Scope string `json:"scope"`
	Skill string `json:"skill"`
	// Action is stale, archive or merge.
	Action string `json:"action"`
	Into   string `json:"into,omitempty"`
	Reason string `json:"reason"`
	// Problem says why it was not done after all.
	Problem string `json:"problem,omitempty"`
}

func (a Action) String() string {
	text := map[string]string{"stale": "marked stale", "archive": "archived", "merge": "merged into " + a.Into}[a.Action]
	if a.Problem != "" {
		return fmt.Sprintf("%s: not %s (%s)", a.Skill, text, a.Problem)
	}
	return fmt.Sprintf("%s: %s (%s)", a.Skill, text, a.Reason)
}

// Report is one run.
type Report struct {
	Time    time.Time `json:"time"`
	DryRun  bool      `json:"dry_run"`
	Checked int       `json:"checked"`
	Actions []Action  `json:"actions"`
}

func (c *Curator) key(sort string) store.Key {
	return store.Key{Partition: store.Partition(c.Skills.Agent, store.LearningKind), Sort: sort}
}

// Tick runs the curator if it is due. If used is set, it also makes sure that a run is owed.
// A run sets up no next one, so an agent that nobody uses is left alone.
func (c *Curator) Tick(ctx context.Context, used bool) error {
	table, key := c.Skills.Store.Table, c.key("curator")
	item, err := table.Get(ctx, key)
	switch {
	case errors.Is(err, store.ErrNotFound) && used && c.Every > 0:
		due := time.Now().Add(c.Every)
		if err = table.Commit(ctx, store.Put(store.Item{Key: key, Data: store.Encode(due), Due: due}).IfAbsent()); err == nil {
			err = c.Skills.Store.Timers.Set(ctx, key, due)
		}
	case err == nil && !time.Now().Before(item.Due):
		// Deleting first makes it run at most once. If it dies, the next use owes another.
		if err = table.Commit(ctx, store.Delete(key).IfPresent()); err == nil && c.Every > 0 {
			_, err = c.Run(ctx, false)
		}
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// Run tidies every scope. A dry run changes nothing and calls no model.
func (c *Curator) Run(ctx context.Context, dry bool) (Report, error) {
	report := Report{Time: time.Now().UTC(), DryRun: dry, Actions: []Action{}}
	all, err := c.Skills.Records(ctx, "")
	if err != nil {
		return report, err
	}
	var kept []skill.Skill
	for _, k := range all {
		protected, err := c.Skills.Protected(ctx, k)
		if err != nil {
			return report, err
		}
		if protected != "" || !k.Usable() || k.Pending.Number > 0 {
			continue
		}
		report.Checked++
		action, state := c.age(k)
		if state != k.State {
			if !dry {
				_, err = c.Skills.SetState(ctx, k, state)
			}
			report.add(action, err)
		}
		if state != skill.Archived {
			kept = append(kept, k)
		}
	}
	if c.Consolidate {
		c.consolidate(ctx, kept, &report)
	}
	if dry {
		return report, nil
	}
	return report, c.publish(ctx, report)
}

func (r *Report) add(action Action, problem error) {
	if problem != nil {
		action.Problem = problem.Error()
	}
	r.Actions = append(r.Actions, action)
}

func (c *Curator) age(k skill.Skill) (Action, skill.State) {
	idle := min(time.Since(k.LastUsed), time.Since(k.Updated))
	action := Action{Scope: k.Scope, Skill: k.Name, Reason: fmt.Sprintf("unused for %d days", idle/(24*time.Hour))}
	switch {
	case idle >= c.ArchiveAfter:
		action.Action = "archive"
		return action, skill.Archived
	case idle >= c.StaleAfter:
		action.Action = "stale"
		return action, skill.Stale
	default:
		return action, k.State
	}
}

func (c *Curator) publish(ctx context.Context, report Report) error {
	const maxStored = 500
	lines := map[string][]string{}
	for _, action := range report.Actions {
		lines[action.Scope] = append(lines[action.Scope], "- "+action.String())
	}
	report.Actions = report.Actions[:min(len(report.Actions), maxStored)]
	id := reportPrefix + report.Time.Format(time.RFC3339)
	failures := []error{c.Skills.Store.Table.Commit(ctx, store.Put(store.Item{Key: c.key(id), Data: store.Encode(report), Expires: report.Time.Add(reportLifetime)}))}
	for scope, done := range lines {
		if c.Tell != nil {
			failures = append(failures, c.Tell(ctx, scope, id+"/"+scope, "🧹 I tidied my skills:\n"+strings.Join(done, "\n")+"\n\n`/skills rollback NAME` takes a change back."))
		}
	}
	return errors.Join(failures...)
}

// Reports lists the last year's runs, newest first.
func (c *Curator) Reports(ctx context.Context) ([]Report, error) {
	return store.List[Report](ctx, c.Skills.Store.Table, store.Query{Partition: c.key("").Partition, Prefix: reportPrefix, Descending: true})
}
