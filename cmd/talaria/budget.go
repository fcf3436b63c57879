package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/state/spend"
)

func budgetCommand(env *environment) *cobra.Command {
	changing := func(use, short string, count int, change func(context.Context, *admin.Agent, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(count), RunE: withAgent(env, func(ctx context.Context, a *admin.Agent, args []string) error {
			if err := change(ctx, a, args); err != nil {
				return err
			}
			return showBudget(ctx, env, a.Ledger)
		})}
	}
	command := changing("budget", "Show the spending caps, and set the host's ceilings", 0, func(context.Context, *admin.Agent, []string) error { return nil })
	command.AddCommand(
		changing("ceiling daily|monthly AMOUNT|none", "Bound what the agent's owner can choose", 2, setCeiling),
		changing("reset", "Forget the caps that were set from chat", 0, func(ctx context.Context, a *admin.Agent, _ []string) error {
			return a.ResetCaps(ctx, admin.Host())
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

func setCeiling(ctx context.Context, a *admin.Agent, args []string) error {
	amount, lifted := args[1], strings.EqualFold(args[1], "none")
	if lifted {
		amount = "0"
	}
	period, usd, err := spend.ParseCap(args[0], amount)
	if err != nil {
		return admin.Invalid(err)
	}
	if lifted {
		return a.SetCeiling(ctx, admin.Host(), period, nil)
	}
	return a.SetCeiling(ctx, admin.Host(), period, &usd)
}
