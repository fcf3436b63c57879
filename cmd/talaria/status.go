package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"talaria/shared/admin/doctor"
	"talaria/shared/app/channels"
	"talaria/shared/state/schedule"
)

type statusView struct {
	Agent    string   `json:"agent"`
	Storage  string   `json:"storage"`
	Model    string   `json:"model"`
	Channels []string `json:"channels"`
	Jobs     int      `json:"jobs"`
	Overdue  int      `json:"overdue"`
	Budget   []string `json:"budget"`
}

func (e *environment) status(ctx context.Context) error {
	parts, err := e.agentParts(ctx)
	if err != nil {
		return err
	}
	described, _ := parts.Models.Describe("") // The doctor explains a model that is not set.
	view := statusView{Agent: e.agent, Storage: e.home.Database(), Model: described.Name, Channels: []string{}}
	if e.stack != nil {
		view.Storage = fmt.Sprintf("the stack %s in %s", e.stack.target.Stack, e.stack.target.AWS.Region)
	}
	for _, p := range channels.All() {
		if p.Begun(parts.Config.Env) {
			view.Channels = append(view.Channels, p.Name)
		}
	}
	jobs, jobsErr := parts.Jobs.List(ctx, schedule.AnyScope)
	overdue, dueErr := doctor.Overdue(ctx, parts, time.Now())
	view.Budget, err = parts.Ledger.Describe(ctx)
	if err := errors.Join(err, jobsErr, dueErr); err != nil {
		return err
	}
	view.Jobs, view.Overdue = len(jobs), len(overdue)
	return e.show(view, fmt.Sprintf("Agent: %s\nStorage: %s\nModel: %s\nChannels: %s\nJobs: %d\nWaiting for a worker: %d\n%s",
		view.Agent, view.Storage, cmp.Or(view.Model, "none"), cmp.Or(strings.Join(view.Channels, ", "), "none"), view.Jobs, view.Overdue, strings.Join(view.Budget, "\n")))
}
