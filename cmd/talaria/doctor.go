package main

import (
	"context"
	"fmt"
	"strings"

	"talaria/shared/admin/doctor"
	"talaria/shared/channel/console"
	"talaria/shared/config"
)

func (d *deployed) deadLetters(ctx context.Context) (int, error) {
	queue, err := d.target.DeadLetters(ctx, d.resources)
	if err != nil {
		return 0, err
	}
	return queue.Count(ctx)
}

func (e *environment) doctor(ctx context.Context) error {
	parts, err := e.agentParts(ctx)
	if err == nil && e.stack != nil && e.agent == config.MainAgent {
		err = useAccount(ctx, parts.Config.Env, e.stack.target)
	}
	findings := []doctor.Finding{{Check: "settings and storage", Detail: e.redact(fmt.Sprint(err)), Remedy: "put that right, and run `talaria doctor` again"}}
	if err == nil {
		examiner := doctor.Doctor{Agent: parts}
		if e.stack != nil {
			examiner.Stack = &doctor.Stack{HookURL: e.stack.HookURL, Quota: e.stack.target.Quota, DeadLetters: e.stack.deadLetters}
		} else {
			examiner.CheckDatabase = e.database.Check
		}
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
