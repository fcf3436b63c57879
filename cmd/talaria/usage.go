package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"talaria/shared/admin"
	"talaria/shared/state/spend"
)

type usageOptions struct {
	admin.UsageQuery
	csv bool
}

func usageCommand(env *environment) *cobra.Command {
	var options usageOptions
	command := &cobra.Command{
		Use: "usage", Aliases: []string{"insights"}, Short: "Show what was spent on models and AWS", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.check(cmd, env); err != nil {
				return err
			}
			site, err := env.admin(cmd.Context())
			if err != nil {
				return err
			}
			reports, err := site.Usage(cmd.Context(), admin.Host(), options.UsageQuery)
			if err != nil {
				return err
			}
			return options.print(env, reports)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Month, "month", "", "a month such as 2027-03 (default: this one)")
	flags.IntVar(&options.Days, "days", 0, "the last so many days, in place of a month")
	flags.StringVar(&options.By, "by", "", "group by "+strings.Join(spend.Dimensions(), ", ")+" (default: model)")
	flags.BoolVar(&options.csv, "csv", false, "print CSV")
	flags.BoolVar(&options.AllAgents, "all-agents", false, "report on every agent; as CSV, one row for each")
	return command
}

func (o usageOptions) check(cmd *cobra.Command, env *environment) error {
	_, badMonth := time.Parse("2006-01", o.Month)
	switch {
	case o.Month != "" && badMonth != nil:
		return usagef("--month %q is not a month such as 2027-03", o.Month)
	case cmd.Flags().Changed("days") && (o.Days < 1 || o.Days > 400 || o.Month != ""):
		return usagef("--days must be from 1 to 400, and cannot go with --month")
	case o.By != "" && !slices.Contains(spend.Dimensions(), o.By):
		return usagef("--by must be one of %s", strings.Join(spend.Dimensions(), ", "))
	case o.csv && env.json:
		return usagef("choose one of --csv and --json")
	}
	return nil
}

func (o usageOptions) print(env *environment, reports []admin.Usage) error {
	switch {
	case o.csv:
		return csv.NewWriter(env.out).WriteAll(o.records(reports))
	case env.json && o.AllAgents:
		return env.printJSON(reports)
	case env.json:
		return env.printJSON(reports[0])
	}
	for _, report := range reports {
		if err := printUsage(env, report); err != nil {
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

func printUsage(env *environment, r admin.Usage) error {
	fmt.Fprintf(env.out, "Agent %s, %s to %s\n\n", r.Agent, r.From.Format(time.DateOnly), r.To.Add(-time.Second).Format(time.DateOnly))
	header := []string{strings.ToUpper(r.By), "CALLS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"}
	err := printList(env, append(r.Groups, r.Total), header, func(t spend.Total) []string {
		return slices.Concat([]string{t.Key}, tokenCells(t), []string{t.Cost()})
	})
	fmt.Fprintf(env.out, "\n%s", spend.Chart(r.Days))
	if r.Total.Unpriced > 0 {
		fmt.Fprintf(env.out, "Calls with no known price, which the cost leaves out: %d. Set the price in model_prices.\n", r.Total.Unpriced)
	}
	if r.Total.Assumed > 0 {
		fmt.Fprintf(env.out, "Calls with no known price, counted at their provider's dearest: %d. Set the price in model_prices.\n", r.Total.Assumed)
	}
	if r.Total.Unsettled > 0 {
		fmt.Fprintf(env.out, "Calls counted at their reservation, because they are running or were cut off: %d.\n", r.Total.Unsettled)
	}
	if r.Total.Estimated > 0 {
		fmt.Fprintf(env.out, "Calls counted at an estimate of the most that they can have cost, because a crash cut them off: %d.\n", r.Total.Estimated)
	}
	if r.AWS.Requests > 0 {
		fmt.Fprintf(env.out, "AWS: %.1f GB-seconds, %d requests, %d read and %d write units: about $%.4f at list prices.\n",
			r.AWS.GBSeconds, r.AWS.Requests, r.AWS.ReadUnits, r.AWS.WriteUnits, r.AWSUSD)
	}
	return err
}

// records has a row for each group, or, for all agents and no --by, one for each agent with its use of AWS.
func (o usageOptions) records(reports []admin.Usage) [][]string {
	decimal := func(n float64) string { return strconv.FormatFloat(n, 'f', 6, 64) }
	cells := func(t spend.Total) []string { return append(tokenCells(t), decimal(t.USD), strconv.Itoa(t.Unpriced)) }
	columns := []string{"calls", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost_usd", "unpriced_calls"}
	if o.AllAgents && o.By == "" {
		rows := [][]string{slices.Concat([]string{"agent"}, columns, []string{"gb_seconds", "requests", "read_units", "write_units", "aws_cost_usd"})}
		for _, r := range reports {
			rows = append(rows, slices.Concat([]string{r.Agent}, cells(r.Total), []string{
				decimal(r.AWS.GBSeconds), fmt.Sprint(r.AWS.Requests), fmt.Sprint(r.AWS.ReadUnits), fmt.Sprint(r.AWS.WriteUnits), decimal(r.AWSUSD),
			}))
		}
		return rows
	}
	rows := [][]string{append([]string{"agent", cmp.Or(o.By, "model")}, columns...)}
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
