package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const sessionLifetime = 30 * 24 * time.Hour

// Standing is a person's lasting approval of one kind of action.
type Standing struct {
	Kind string `json:"kind"`
	// Session is empty if it holds always.
	Session string    `json:"session,omitempty"`
	Given   time.Time `json:"given"`
}

func (g *Gate) key(person string, s Standing) store.Key {
	return store.Key{Partition: store.Partition(g.Agent, "approvals", person), Sort: s.Kind + "/" + s.Session}
}

// SessionOf is the session that a turn's approvals belong to.
func SessionOf(scene conversation.Scene) string {
	return cmp.Or(scene.Input.Profile.Labels[SessionLabel], scene.Session.ID)
}

func covers(standing []Standing, scene conversation.Scene, kind string) bool {
	return slices.ContainsFunc(standing, func(s Standing) bool {
		return s.Kind == kind && (s.Session == "" || s.Session == SessionOf(scene))
	})
}

// List returns a person's standing approvals, by kind.
func (g *Gate) List(ctx context.Context, person string) ([]Standing, error) {
	standing, err := store.List[Standing](ctx, g.Table, store.Query{Partition: g.key(person, Standing{}).Partition})
	if err != nil {
		return nil, fmt.Errorf("read the standing approvals: %w", err)
	}
	return standing, nil
}

// Allow stores a standing approval.
func (g *Gate) Allow(ctx context.Context, person string, s Standing) error {
	s.Given = time.Now().UTC()
	item := store.Item{Key: g.key(person, s), Data: store.Encode(s)}
	if s.Session != "" {
		item.Expires = s.Given.Add(sessionLifetime)
	}
	if err := g.Table.Commit(ctx, store.Put(item)); err != nil {
		return fmt.Errorf("store the approval: %w", err)
	}
	return nil
}

// Remember stores an answer that lasts. Any other, and nil, it leaves alone.
func (g *Gate) Remember(ctx context.Context, scene conversation.Scene, answer *conversation.Answer) error {
	if answer == nil || answer.Choice.ID != Session && answer.Choice.ID != Always {
		return nil
	}
	kinds, ok := strings.CutPrefix(answer.Subject, subjectPrefix)
	if !ok {
		return nil
	}
	for kind := range strings.SplitSeq(kinds, "\n") {
		standing := Standing{Kind: kind}
		if answer.Choice.ID == Session {
			standing.Session = SessionOf(scene)
		}
		if err := g.Allow(ctx, scene.Input.Sender.Person, standing); err != nil {
			return err
		}
	}
	return nil
}

// Revoke removes a person's approvals of one kind, or of "all", and counts them.
func (g *Gate) Revoke(ctx context.Context, person, kind string) (int, error) {
	standing, err := g.List(ctx, person)
	if err != nil {
		return 0, err
	}
	standing = slices.DeleteFunc(standing, func(s Standing) bool { return !strings.EqualFold(s.Kind, kind) && !strings.EqualFold(kind, "all") })
	for _, s := range standing {
		if err := g.Table.Commit(ctx, store.Delete(g.key(person, s))); err != nil {
			return 0, fmt.Errorf("revoke the approval: %w", err)
		}
	}
	return len(standing), nil
}
