package cronjob

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/tool"
)

// ask is always for a secret or a script, which then run unattended. After outside content it
// is for every change but a plain reminder to this chat.
func (m manager) ask(ctx context.Context, call tool.Call) (*conversation.Question, error) {
	in, err := tool.Arguments[arguments](call.Arguments)
	if err != nil || in.action() == "list" || in.action() == "runs" {
		return nil, err
	}
	before, job, err := m.foresee(ctx, call, in)
	if err != nil {
		return nil, err
	}
	action := describe(in.action(), job)
	changed := job.Watch.URL != before.Watch.URL || job.Watch.Secret != before.Watch.Secret || job.Watch.Script != before.Watch.Script
	here := schedule.Here(call.Scene).To
	elsewhere := slices.ContainsFunc(job.Deliver, func(t schedule.Target) bool { return !t.To.SameChat(here) && !t.To.SameChat(call.Input.From) })
	switch {
	case changed && job.Watch.Secret != "":
		return m.gate.Ask(ctx, call.Scene, approval.Request{Text: approval.Show(action) + "\nThis sends your secret to that address on every run."})
	case changed && job.Watch.Script != "":
		return m.gate.Ask(ctx, call.Scene, approval.Request{Text: approval.Show(action) + "\nThis runs that command unattended, on every run."})
	case in.action() == "create" && job.Reminder() && !elsewhere:
		return nil, nil
	case job.Reminder() && !elsewhere && call.Besides(unvettedTaint).Taint == "": // Finding the reminder is no reason to ask about it.
		return nil, nil
	default:
		return m.gate.Beyond(ctx, call.Scene, "cronjob", action)
	}
}

// foresee returns the job as it is and as the call would leave it.
func (m manager) foresee(ctx context.Context, call tool.Call, in arguments) (before, after schedule.Job, err error) {
	if in.action() == "create" {
		after, err = m.jobs.Compose(ctx, call.Scene, call.Key, in.draft())
		return before, after, err
	}
	if before, err = m.find(ctx, call, in); err != nil || in.action() != "update" {
		return before, before, err
	}
	after, err = m.jobs.Amend(ctx, call.Scene, before, in.draft())
	return before, after, err
}

func describe(action string, job schedule.Job) string {
	text := fmt.Sprintf("cronjob %s: %s", action, job.Name)
	for _, line := range [][2]string{
		{"schedule", job.When.Display},
		{"prompt", job.Prompt},
		{"skills", strings.Join(job.Skills, ", ")},
		{"watch", job.Watch.URL + job.Watch.Script},
		{"secret", job.Watch.Secret},
		{"deliver", job.Destination()},
	} {
		if line[1] != "" {
			text += "\n" + line[0] + ": " + line[1]
		}
	}
	return text
}
