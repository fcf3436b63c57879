package main

import (
	"context"
	"fmt"
	"strings"

	"talaria/shared/admin/doctor"
	"talaria/shared/channel/console"
)

func (e *environment) doctor(ctx context.Context) error {
	examiner, err := e.station.Doctor(ctx, e.agent)
	findings := []doctor.Finding{{Check: "settings and storage", Detail: e.redact(fmt.Sprint(err)), Remedy: "put that right, and run `talaria doctor` again"}}
	if err == nil {
		findings = examiner.Examine(ctx)
	}
	var lines, failed []string
	for _, finding := range findings {
		if finding.OK {
			lines = append(lines, fmt.Sprintf("ok    %s: %s", finding.Check, finding.Detail))
			continue
		}
		lines, failed = append(lines, fmt.Sprintf("FAIL  %s: %s\n      Remedy: %s", finding.Check, finding.Detail, finding.Remedy)), append(failed, finding.Check)
	}
	if err := e.show(findings, console.Printable(strings.Join(lines, "\n"))); err != nil || len(failed) == 0 {
		return err
	}
	return fmt.Errorf("these checks failed: %s", strings.Join(failed, ", "))
}

func (e *environment) redrive(ctx context.Context) error {
	if err := e.station.Redrive(ctx); err != nil {
		return err
	}
	return e.show(map[string]bool{"redriven": true}, "Everything that is overdue has been queued again.")
}
