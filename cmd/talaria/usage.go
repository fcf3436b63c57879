package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talaria/shared/state/spend"
)

type usageOptions struct {
	month, by      string
	days           int
	csv, allAgents bool
}

// usageReport is one agent's spending over a span.
type usageReport struct {
	Agent  string        `json:"agent"`
	From   time.Time     `json:"from"`
	To     time.Time     `json:"to"`
	Total  spend.Total   `json:"total"`
	By     string        `json:"by"`
	Groups []spend.Total `json:"groups"`
	Days   []spend.Total `json:"days"`
	AWS    spend.AWSUse  `json:"aws"`
	AWSUSD float64       `json:"aws_cost_usd"`
}

func usageCommand(env *environment) *cobra.Command {
	var options usageOptions
	command := &cobra.Command{
		Use: "usage", Aliases: []string{"insights"}, Short: "Show what was spent on models and AWS", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.check(cmd, env); err != nil {
				return err
			}
			agents := []string{env.agent}
			if options.allAgents {
				var err error
				if agents, err = env.agents(cmd.Context()); err != nil {
					return err
				}
			}
			var reports []usageReport
			for _, agent := range agents {
				report, err := options.report(cmd.Context(), env, agent)
				if err != nil {
					return err
				}
				reports = append(reports, report)
			}
			return options.print(env, reports)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.month, "month", "", "a month such as 2027-03 (default: this one)")
	flags.IntVar(&options.days, "days", 0, "the last so many days, in place of a month")
	flags.StringVar(&options.by, "by", "", "group by "+strings.Join(spend.Dimensions(), ", ")+" (default: model)")
	flags.BoolVar(&options.csv, "csv", false, "print CSV")
	flags.BoolVar(&options.allAgents, "all-agents", false, "report on every agent; as CSV, one row for each")
	return command
}

func (o usageOptions) check(cmd *cobra.Command, env *environment) error {
	_, badMonth := time.Parse("2006-01", o.month)
	switch {
	case o.month != "" && badMonth != nil:
		return usagef("--month %q is not a month such as 2027-03", o.month)
	case cmd.Flags().Changed("days") && (o.days < 1 || o.days > 400 || o.month != ""):
		return usagef("--days must be from 1 to 400, and cannot go with --month")
	case o.by != "" && !slices.Contains(spend.Dimensions(), o.by):
		return usagef("--by must be one of %s", strings.Join(spend.Dimensions(), ", "))
	case o.csv && env.json:
		return usagef("choose one of --csv and --json")
	}
	return nil
}

func (o usageOptions) report(ctx context.Context, env *environment, agent string) (usageReport, error) {
	r := usageReport{Agent: agent, By: cmp.Or(o.by, "model")}
	ledger, err := env.ledger(ctx, agent)
	if err != nil {
		return r, err
	}
	inMonth := time.Now()
	if month, err := time.Parse("2006-01", o.month); err == nil {
		inMonth = month.AddDate(0, 0, 14)
	}
	if r.From, r.To = ledger.Bounds(spend.Monthly, inMonth); o.days > 0 {
		r.From, r.To = ledger.Days(o.days)
	}
	entries, err := ledger.Entries(ctx, r.From, r.To)
	if err != nil {
		return r, err
	}
	r.Total = spend.Sum(entries)
	r.Groups, r.Days = append([]spend.Total{}, ledger.Group(entries, r.By)...), append([]spend.Total{}, ledger.Group(entries, "day")...)
	r.AWS, err = ledger.AWS(ctx, r.From, r.To)
	r.AWSUSD = r.AWS.USD()
	return r, err
}

func (o usageOptions) print(env *environment, reports []usageReport) error {
	switch {
	case o.csv:
		return csv.NewWriter(env.out).WriteAll(o.records(reports))
	case env.json && o.allAgents:
		return env.printJSON(reports)
	case env.json:
		return env.printJSON(reports[0])
	}
	for _, report := range reports {
		if err := report.print(env); err != nil {
			return err
		}
	}
	return nil
}

func tokenCells(t spend.Total) (cells []string) {
	for _, n := range []int{t.Calls, t.Input, t.CacheRead, t.CacheWrite, t.Output} {
		cells = append(cells, strconv.Itoa(n))
	}
	return cells
}

func (r usageReport) print(env *environment) error {
	fmt.Fprintf(env.out, "Agent %s, %s to %s\n\n", r.Agent, r.From.Format(time.DateOnly), r.To.Add(-time.Second).Format(time.DateOnly))
	header := []string{strings.ToUpper(r.By), "CALLS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"}
	err := printList(env, append(r.Groups, r.Total), header, func(t spend.Total) []string {
		return slices.Concat([]string{t.Key}, tokenCells(t), []string{t.Cost()})
	})
	fmt.Fprintf(env.out, "\n%s", spend.Chart(r.Days))
	if r.Total.Unpriced > 0 {
		fmt.Fprintf(env.out, "Calls with no known price, which the cost leaves out: %d. Set the price in model_prices.\n", r.Total.Unpriced)
	}
	if r.Total.Unsettled > 0 {
		fmt.Fprintf(env.out, "Calls counted at their reservation, because they are running or were cut off: %d.\n", r.Total.Unsettled)
	}
	if r.AWS.Requests > 0 {
		fmt.Fprintf(env.out, "AWS: %.1f GB-seconds, %d requests, %d read and %d write units: about $%.4f at list prices.\n",
			r.AWS.GBSeconds, r.AWS.Requests, r.AWS.ReadUnits, r.AWS.WriteUnits, r.AWSUSD)
	}
	return err
}

// records has a row for each group, or, for all agents and no --by, one for each agent with its use of AWS.
func (o usageOptions) records(reports []usageReport) [][]string {
	decimal := func(n float64) string { return strconv.FormatFloat(n, 'f', 6, 64) }
	cells := func(t spend.Total) []string { return append(tokenCells(t), decimal(t.USD), strconv.Itoa(t.Unpriced)) }
	columns := []string{"calls", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost_usd", "unpriced_calls"}
	if o.allAgents && o.by == "" {
		rows := [][]string{slices.Concat([]string{"agent"}, columns, []string{"gb_seconds", "requests", "read_units", "write_units", "aws_cost_usd"})}
		for _, r := range reports {
			rows = append(rows, slices.Concat([]string{r.Agent}, cells(r.Total), []string{
				decimal(r.AWS.GBSeconds), fmt.Sprint(r.AWS.Requests), fmt.Sprint(r.AWS.ReadUnits), fmt.Sprint(r.AWS.WriteUnits), decimal(r.AWSUSD),
			}))
		}
		return rows
	}
	rows := [][]string{append([]string{"agent", cmp.Or(o.by, "model")}, columns...)}
	for _, r := range reports {
		for _, group := range r.Groups {
			rows = append(rows, append([]string{r.Agent, inertCell(group.Key)}, cells(group)...))
		}
	}
	return rows
}

// inertCell keeps a spreadsheet from taking text for a formula.
func inertCell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
