package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/config"
	"talaria/shared/state/spend"
)

func budgetCommand(env *environment) *cobra.Command {
	changing := func(use, short string, count int, change func(context.Context, *spend.Ledger, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(count), RunE: func(cmd *cobra.Command, args []string) error {
			ledger, err := env.ledger(cmd.Context(), env.agent)
			if err == nil {
				err = change(cmd.Context(), ledger, args)
			}
			if err != nil {
				return err
			}
			return showBudget(cmd.Context(), env, ledger)
		}}
	}
	command := changing("budget", "Show the spending caps, and set the host's ceilings", 0, func(context.Context, *spend.Ledger, []string) error { return nil })
	command.AddCommand(
		changing("ceiling daily|monthly AMOUNT|none", "Bound what the agent's owner can choose", 2, setCeiling),
		changing("reset", "Forget the caps that were set from chat", 0, func(ctx context.Context, ledger *spend.Ledger, _ []string) error {
			return ledger.Reset(ctx)
		}),
	)
	return command
}

func showBudget(ctx context.Context, env *environment, ledger *spend.Ledger) error {
	limits, err := ledger.Limits(ctx)
	if err != nil {
		return err
	}
	lines, err := ledger.Describe(ctx)
	if err != nil {
		return err
	}
	return env.show(limits, strings.Join(lines, "\n"))
}

func setCeiling(ctx context.Context, ledger *spend.Ledger, args []string) error {
	amount, lifted := args[1], strings.EqualFold(args[1], "none")
	if lifted {
		amount = "0"
	}
	period, usd, err := spend.ParseCap(args[0], amount)
	if err != nil {
		return usageError{err}
	}
	limits, err := ledger.Limits(ctx)
	if err != nil {
		return err
	}
	ceiling := map[spend.Period]**config.Dollars{spend.Daily: &limits.Ceiling.DailyUSD, spend.Monthly: &limits.Ceiling.MonthlyUSD}[period]
	if ceiling == nil {
		return usagef("a ceiling is daily or monthly")
	}
	if *ceiling = &usd; lifted {
		*ceiling = nil
	}
	return ledger.SetCeiling(ctx, limits.Ceiling)
}
