// Package station wires the host's own machine: the home, and the stack that it was deployed to, if any.
// It is the one place that chooses between the two.
package station

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"

	"talaria/shared/admin"
	"talaria/shared/admin/deploy"
	"talaria/shared/app/agent"
	"talaria/shared/app/channels"
	"talaria/shared/config"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
)

// Station is what a command acts through. It opens nothing until that is needed.
type Station struct {
	Home *config.Home
	// Local keeps it on this machine, although the home has been deployed.
	Local bool
	// Stack is set on first use, if the home has been deployed.
	Stack    *deploy.Deployment
	Progress io.Writer
	Log      *slog.Logger

	database *embedded.DB
}

// Deployment returns the stack that is acted on, or nil for this machine.
func (s *Station) Deployment(ctx context.Context) (_ *deploy.Deployment, err error) {
	if !s.Local && s.Stack == nil {
		s.Stack, err = deploy.Last(ctx, s.Home, s.Progress)
	}
	return s.Stack, err
}

// Database opens the home's on first use.
func (s *Station) Database() (*embedded.DB, error) {
	if s.database == nil {
		database, err := embedded.Open(s.Home.Database())
		if err != nil {
			return nil, err
		}
		database.Secrets = s.Home
		s.database = database
	}
	return s.database, nil
}

// Close closes the database, if it was opened.
func (s *Station) Close() error {
	if s.database == nil {
		return nil
	}
	return s.database.Close()
}

func (s *Station) homeStore() (store.Store, error) {
	database, err := s.Database()
	if err != nil {
		return store.Store{}, err
	}
	return database.Store, nil
}

// Options builds agents on a stack or, given none, on this machine.
func (s *Station) Options(stack *deploy.Deployment) (agent.Options, error) {
	if stack == nil {
		st, err := s.homeStore()
		return agent.Options{Store: st, Configs: s.Home, Log: s.Log}, err
	}
	sandbox := lambda.OnAWS(stack.Target.AWS, stack.Target.Stack+"-sandbox", stack.Bucket, stack.Store.Blobs)
	return agent.Options{
		Store: stack.Store, Configs: stack.Site(s.Home), Log: s.Log,
		Lambda: true, Sandbox: sandbox.Backend(lambda.MaxDiskBytes), Cache: filepath.Join(s.Home.Dir, "cache", stack.Target.Stack),
	}, nil
}

func (s *Station) build(ctx context.Context, stack *deploy.Deployment, name string) (*agent.Agent, error) {
	options, err := s.Options(stack)
	if err != nil {
		return nil, err
	}
	return agent.NewHost(options).Agent(ctx, name)
}

// Agent builds an agent, for its stores.
func (s *Station) Agent(ctx context.Context, name string) (*agent.Agent, error) {
	stack, err := s.Deployment(ctx)
	if err != nil {
		return nil, err
	}
	return s.build(ctx, stack, name)
}

// Admin returns the operations on an agent.
func (s *Station) Admin(ctx context.Context, name string) (admin.Admin, error) {
	stack, err := s.Deployment(ctx)
	return s.adminOn(stack, name), err
}

func (s *Station) adminOn(stack *deploy.Deployment, name string) admin.Admin {
	var site admin.Site = admin.Home{Home: s.Home, OpenStore: s.homeStore}
	if stack != nil {
		site = stack.Site(s.Home)
	}
	return admin.Admin{Site: site, Agent: name, Platforms: channels.All(), Log: s.Log, Open: func(ctx context.Context, name string) (*admin.Agent, error) {
		built, err := s.build(ctx, stack, name)
		if err != nil {
			return nil, err
		}
		return built.Admin(), nil
	}}
}
