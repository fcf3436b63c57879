// Scheduler acts on timers, and sweeps for whatever is overdue.
package main

import (
	"talaria/shared/app/lambdafn"
	"talaria/shared/app/scheduler"
	"talaria/shared/config"
)

func main() { lambdafn.Start(config.Catalog{}, lambdafn.Metered(build)) }

func build(env lambdafn.Environment) lambdafn.Handler[lambdafn.Scheduled, struct{}] {
	return lambdafn.Schedules(scheduler.New(env.Store, env.Log))
}
