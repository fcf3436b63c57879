package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"talaria/shared/admin/doctor"
)

func (e *environment) status(ctx context.Context) error {
	site, err := e.admin(ctx)
	if err != nil {
		return err
	}
	view, err := doctor.StatusOf(ctx, site)
	if err != nil {
		return err
	}
	return e.show(view, fmt.Sprintf("Agent: %s\nStorage: %s\nModel: %s\nChannels: %s\nJobs: %d\nWaiting for a worker: %d\n%s",
		view.Agent, view.Storage, cmp.Or(view.Model, "none"), cmp.Or(strings.Join(view.Channels, ", "), "none"), view.Jobs, view.Overdue, strings.Join(view.Budget, "\n")))
}
