package station

import (
	"context"
	"errors"
	"fmt"
	"os"

	"talaria/shared/admin/deploy"
	"talaria/shared/admin/doctor"
	"talaria/shared/admin/transfer"
	"talaria/shared/app/agent"
	"talaria/shared/app/channels"
	"talaria/shared/app/inprocess"
	"talaria/shared/app/scheduler"
	"talaria/shared/config"
	"talaria/shared/frontend/batch"
	"talaria/shared/state/spend"
	"talaria/shared/store/embedded"
)

// Doctor returns the examiner of an agent.
func (s *Station) Doctor(ctx context.Context, name string) (doctor.Doctor, error) {
	built, err := s.Agent(ctx, name)
	if err != nil {
		return doctor.Doctor{}, err
	}
	examiner := doctor.Doctor{Agent: built.Admin(), Platforms: channels.All()}
	if s.Stack == nil {
		examiner.CheckDatabase, examiner.Served = s.database.Check, s.served
	} else {
		err = s.Stack.Attend(ctx, &examiner)
	}
	return examiner, err
}

// Redrive queues again everything that is overdue or waits for a platform, and clears any dead letters.
func (s *Station) Redrive(ctx context.Context) error {
	stack, err := s.Deployment(ctx)
	if stack != nil {
		err = stack.ClearDeadLetters(ctx)
	}
	if err != nil {
		return err
	}
	options, err := s.Options(stack)
	if err != nil {
		return err
	}
	return scheduler.New(options.Store, s.Log).Redrive(ctx)
}

// Shrink gives the database's unused space back to the disk, unless that would hold up a server. It is used again in any case.
func (s *Station) Shrink(ctx context.Context) {
	if s.Stack != nil {
		return
	}
	release, alone, err := s.database.Reserve(embedded.ServerName)
	if alone {
		defer release()
		err = s.database.Shrink(ctx)
	}
	if err != nil {
		s.Log.WarnContext(ctx, "the database keeps its size", "error", err)
	}
}

// Rehearse imports for real, into a home that is then thrown away.
func (s *Station) Rehearse(ctx context.Context, source *transfer.Source, name string) ([]*transfer.Report, error) {
	dir, err := os.MkdirTemp("", "talaria-dry-run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	scratch := &Station{Home: &config.Home{Dir: dir, Process: s.Home.Process, Declared: s.Home.Declared}, Log: s.Log}
	reports, err := source.Into(ctx, scratch.adminOn(nil, name))
	return reports, errors.Join(err, scratch.Close())
}

// Deployer returns what deploys or destroys an agent's stack.
func (s *Station) Deployer(name string, choice deploy.Choice) deploy.Deployer {
	return deploy.Deployer{Choice: choice, Home: s.Home, Agent: name, Platforms: channels.All(), Progress: s.Progress, Log: s.Log}
}

// Upload says whether a deploy copies this machine's sessions, memory, skills and jobs to the stack.
type Upload struct {
	Wanted bool
	// Ask is called if that was not wanted, but this machine has data and the stack has none.
	Ask func() bool
}

// Deploy runs a deployer, and offers to copy this machine's data on the way.
func (s *Station) Deploy(ctx context.Context, deployer deploy.Deployer, upload Upload) (deploy.Result, error) {
	// With no store, which a menu does not need, so that a deploy makes no database.
	local, err := agent.NewHost(agent.Options{Configs: s.Home, Log: s.Log}).Agent(ctx, deployer.Agent)
	if err != nil {
		return deploy.Result{}, err
	}
	deployer.Menu = local.Menu()
	if deployer.Ceiling, err = s.homeCeiling(ctx, local.Config); err != nil {
		return deploy.Result{}, err
	}
	deployer.BeforeConnecting = func(ctx context.Context, stack *deploy.Deployment) error {
		return s.upload(ctx, stack, deployer.Agent, upload)
	}
	return deployer.Run(ctx)
}

func (s *Station) homeCeiling(ctx context.Context, cfg *config.Config) (config.Caps, error) {
	if _, err := os.Stat(s.Home.Database()); err != nil {
		return config.Caps{}, nil // Nothing has ever run here.
	}
	st, err := s.homeStore()
	if err != nil {
		return config.Caps{}, err
	}
	limits, err := (&spend.Ledger{Config: cfg, Table: st.Table}).Limits(ctx)
	return limits.Ceiling, err
}

func (s *Station) upload(ctx context.Context, stack *deploy.Deployment, name string, upload Upload) error {
	if _, err := os.Stat(s.Home.Database()); err != nil {
		return nil // Nothing has ever run here.
	}
	from, err := s.build(ctx, nil, name)
	if err != nil {
		return err
	}
	if err := transfer.CheckEmpty(ctx, from.Store.Table, name); !errors.Is(err, transfer.ErrOccupied) {
		return err
	}
	if !upload.Wanted && (transfer.CheckEmpty(ctx, stack.Store.Table, name) != nil || !upload.Ask()) {
		return nil
	}
	to, err := s.build(ctx, stack, name)
	if err != nil {
		return err
	}
	report, err := transfer.Copy(ctx, from.Admin(), to.Admin())
	if report != nil {
		fmt.Fprintln(s.Progress, report)
	}
	return err
}

// Batch runs a batch's prompts: in this process, or one at a time on a stack.
func (s *Station) Batch(ctx context.Context, name string, b batch.Batch, prompts []batch.Prompt) (statistics batch.Statistics, err error) {
	if s.Stack != nil {
		b.Workers = 1 // A new AWS account has few workers, and people need them too.
		return b.Run(ctx, prompts)
	}
	options, err := s.Options(nil)
	if err != nil {
		return statistics, err
	}
	worker := &inprocess.Worker{Database: s.database, Agent: name, Slots: 4 * b.Workers, Log: s.Log}
	worker.Take(b.Conversations(), agent.NewHost(options))
	err = worker.While(ctx, func(ctx context.Context) (err error) {
		statistics, err = b.Run(ctx, prompts)
		return err
	})
	return statistics, err
}
