package doctor

import (
	"context"
	"errors"
	"time"

	"talaria/shared/admin"
	"talaria/shared/state/schedule"
)

// Status is where an agent runs, and what it has spent.
type Status struct {
	Agent    string   `json:"agent"`
	Storage  string   `json:"storage"`
	Model    string   `json:"model"`
	Channels []string `json:"channels"`
	Jobs     int      `json:"jobs"`
	Overdue  int      `json:"overdue"`
	Budget   []string `json:"budget"`
}

// StatusOf calls no model and no platform.
func StatusOf(ctx context.Context, of admin.Admin) (Status, error) {
	a, err := of.Open(ctx, of.Agent)
	if err != nil {
		return Status{}, err
	}
	described, _ := a.Models.Describe("") // Examine explains a model that is not set.
	status := Status{Agent: of.Agent, Storage: of.Site.String(), Model: described.Name, Channels: []string{}}
	for _, p := range of.Platforms {
		if p.Begun(a.Config.Env) {
			status.Channels = append(status.Channels, p.Name)
		}
	}
	jobs, jobsErr := a.Jobs.List(ctx, schedule.AnyScope)
	overdue, dueErr := Overdue(ctx, a, time.Now())
	status.Jobs, status.Overdue = len(jobs), len(overdue)
	status.Budget, err = a.Ledger.Describe(ctx)
	return status, errors.Join(err, jobsErr, dueErr)
}
