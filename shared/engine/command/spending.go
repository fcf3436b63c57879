package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/spend"
)

// Spending holds /usage, /budget and /insights. A member sees only their own calls.
type Spending struct{ Ledger *spend.Ledger }

// Commands lists them.
func (s Spending) Commands() []Command {
	return []Command{
		{Name: "usage", Summary: "Show tokens and cost", Immediate: true, Run: s.usage},
		{Name: "budget", Usage: "[turn|daily|monthly AMOUNT | reset]", Summary: "Show or change the spending caps", OwnerOnly: true, Immediate: true, Run: s.budget},
		{Name: "insights", Usage: "[DAYS]", Summary: "Show where the money went", Immediate: true, Run: s.insights},
	}
}

func (s Spending) visible(ctx context.Context, c *turn.Control, from, to time.Time) ([]spend.Entry, error) {
	entries, err := s.Ledger.Entries(ctx, from, to)
	asker := c.Input.Sender
	return slices.DeleteFunc(entries, func(e spend.Entry) bool { return asker.Role != conversation.Owner && e.Person != asker.Person }), err
}

func (s Spending) usage(ctx context.Context, c *turn.Control) (string, error) {
	from, to := s.Ledger.Bounds(spend.Monthly, time.Now())
	month, err := s.visible(ctx, c, from, to)
	midnight, _ := s.Ledger.Bounds(spend.Daily, time.Now())
	today := slices.DeleteFunc(slices.Clone(month), func(e spend.Entry) bool { return e.Time.Before(midnight) })
	text := fmt.Sprintf("- This session: %s\n- Today: %s\n- This month: %s", used(c.Scene().Session.Usage), spend.Sum(today), spend.Sum(month))
	for _, total := range s.Ledger.Group(month, "model") {
		if total.Assumed > 0 {
			text += fmt.Sprintf("\n- %s has no known price, so it counts at its provider's dearest. Set one in `model_prices`.", Code(total.Key))
		} else if total.Unpriced > 0 {
			text += fmt.Sprintf("\n- %s has no known price, so it is limited by tokens. Set one in `model_prices`.", Code(total.Key))
		}
	}
	return text, err
}

func (s Spending) budget(ctx context.Context, c *turn.Control) (string, error) {
	if err := s.adjust(ctx, c.Arguments); err != nil {
		return "", err
	}
	lines, err := s.Ledger.Describe(ctx)
	return "- " + strings.Join(lines, "\n- "), err
}

func (s Spending) adjust(ctx context.Context, arguments string) error {
	period, amount := Word(strings.TrimPrefix(arguments, "set "))
	switch {
	case period == "":
		return nil
	case period == "reset":
		return s.Ledger.Reset(ctx)
	case amount == "" && strings.ContainsAny(period, "0123456789"):
		period, amount = string(spend.Daily), period
	}
	named, usd, err := spend.ParseCap(period, amount)
	if err != nil {
		return err
	}
	return s.Ledger.Choose(ctx, named, usd)
}

func (s Spending) insights(ctx context.Context, c *turn.Control) (string, error) {
	const top, charted = 5, 14
	days, err := strconv.Atoi(cmp.Or(strings.Trim(c.Arguments, "-days "), "30"))
	if err != nil || days < 1 || days > 366 {
		return "", errors.New("give a number of days from 1 to 366, as in /insights 7")
	}
	from, to := s.Ledger.Days(days)
	entries, err := s.visible(ctx, c, from, to)
	if len(entries) == 0 {
		return fmt.Sprintf("No model calls in the last %d days.", days), err
	}
	byDay := s.Ledger.Group(entries, "day")
	parts := []string{fmt.Sprintf("Last %d days: %s", days, spend.Sum(entries)), Block("", spend.Chart(byDay[max(len(byDay)-charted, 0):]))}
	for _, by := range []string{"model", "purpose", "person", "job"} {
		totals, part := s.Ledger.Group(entries, by), "**By "+by+"**"
		for _, total := range totals[:min(len(totals), top)] {
			part += fmt.Sprintf("\n- %s: %s, calls: %d", Code(total.Key), total.Cost(), total.Calls)
		}
		if len(totals) > 1 || by == "model" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n\n"), nil
}
