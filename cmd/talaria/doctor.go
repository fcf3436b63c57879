package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"talaria/shared/admin/doctor"
	"talaria/shared/channel/console"
)

func doctorCommand(env *environment) *cobra.Command {
	var report bool
	cmd := &cobra.Command{
		Use: "doctor [--report [FILE]]", Short: "Find out why the agent is silent", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !report {
				return usagef("a file is named only with --report")
			}
			if report {
				return env.doctor(cmd.Context(), append(args, "talaria-report.txt")[0])
			}
			return env.doctor(cmd.Context(), "")
		},
	}
	cmd.Flags().BoolVar(&report, "report", false, "also write a file for a bug report, with no secrets or messages (default name: talaria-report.txt)")
	return cmd
}

func (e *environment) doctor(ctx context.Context, report string) error {
	examiner, err := e.station.Doctor(ctx, e.agent)
	findings := []doctor.Finding{{Check: "settings and storage", Detail: e.redact(fmt.Sprint(err)), Remedy: "put that right, and run `talaria doctor` again"}}
	if err == nil {
		findings = examiner.Examine(ctx)
	}
	if err := e.show(findings, e.listFindings(findings)); err != nil {
		return err
	}
	if report != "" {
		if err := os.WriteFile(report, []byte(examiner.Report(ctx, version(), findings)), 0o600); err != nil {
			return err
		}
		fmt.Fprintln(e.errOut, "The report is in", report)
	}
	return doctor.Verdict(findings)
}

func (e *environment) listFindings(findings []doctor.Finding) string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return console.Printable(e.redact(strings.Join(lines, "\n")))
}

func (e *environment) redrive(ctx context.Context) error {
	if err := e.station.Redrive(ctx); err != nil {
		return err
	}
	return e.show(map[string]bool{"redriven": true}, "Everything that is overdue, or waits for a platform, has been queued again.")
}
