package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/channel/console"
)

// pruning holds the flags of `sessions prune`.
type pruning struct {
	olderThan   string
	yes, dryRun bool
}

// age reads a number of days, or a number and its unit.
func (p pruning) age() (time.Duration, error) {
	const day, longest = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	text := strings.ToLower(strings.TrimSpace(p.olderThan))
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz ")
	number, err := strconv.ParseFloat(digits, 64)
	unit := map[string]time.Duration{
		"": day, "d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day, "h": time.Hour, "hour": time.Hour, "hours": time.Hour, "s": time.Second,
	}[strings.TrimSpace(text[len(digits):])]
	if err != nil || unit == 0 || number < 0 || number*float64(unit) > float64(longest) {
		return 0, usagef("--older-than takes an age of up to 100 years, such as 90 or 90d for days, 12h or 8w")
	}
	return time.Duration(number * float64(unit)), nil
}

func (e *environment) pruneSessions(ctx context.Context, parts *agent.Agent, scope string, p pruning) error {
	age, err := p.age()
	if err != nil {
		return err
	}
	cutoff := time.Now().Add(-age)
	sessions, err := parts.Conversations.UnusedSince(ctx, scope, cutoff)
	if err != nil {
		return err
	}
	summary := "Sessions that would be deleted: %d."
	if !p.dryRun {
		if !p.yes && len(sessions) > 0 {
			return fmt.Errorf("this erases for good the sessions unused since %s, of which there are %d; add --yes to go on, or --dry-run to list them", shortTime(cutoff), len(sessions))
		}
		if sessions, err = parts.Conversations.Prune(ctx, scope, cutoff, parts.Recall.Remove); err != nil {
			return err
		}
		if summary = "Sessions deleted: %d."; len(sessions) > 0 {
			e.station.Shrink(ctx)
		}
	}
	views, text := []sessionView{}, ""
	for _, session := range sessions {
		if views = append(views, viewSession(session)); p.dryRun {
			text += fmt.Sprintf("%s  %s  %s\n", session.ID, shortTime(session.Updated), session.Title)
		}
	}
	return e.show(views, console.Printable(text)+fmt.Sprintf(summary, len(sessions)))
}
