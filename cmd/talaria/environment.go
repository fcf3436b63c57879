package main

import (
	"context"
	"io"
	"log/slog"

	"talaria/shared/app/agent"
	"talaria/shared/base/guard"
	"talaria/shared/config"
	"talaria/shared/state/spend"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
)

// environment is how a command reaches everything outside itself.
type environment struct {
	in          io.Reader
	out, errOut io.Writer
	environ     []string

	// agent and json are the global flags. A command with --model binds that flag to model.
	agent, model string
	json         bool

	// home and log are ready when a command runs. The log shows warnings, unless a command lowers logLevel.
	home     *config.Home
	log      *slog.Logger
	logLevel slog.LevelVar

	// local keeps a command on this machine. Otherwise stack is set on first use, if the home has been deployed.
	local    bool
	stack    *deployed
	database *embedded.DB
}

func (e *environment) open() (err error) {
	if e.home, err = config.FindHome(e.environ); err != nil {
		return err
	}
	e.logLevel.Set(slog.LevelWarn)
	e.log = slog.New(guard.LogHandler(slog.NewTextHandler(e.errOut, &slog.HandlerOptions{Level: &e.logLevel}), guard.Following(e.home.SecretValues)))
	slog.SetDefault(e.log) // Packages that are handed no logger must not get past the redaction.
	e.home.Agent, e.home.Model, e.home.Log = e.agent, e.model, e.log
	return nil
}

// config returns the settings of the agent that the command acts on.
func (e *environment) config(ctx context.Context) (*config.Config, error) {
	return e.configOf(ctx, e.agent)
}

// store returns the agent's storage. Commands that only read and write records need no more than this.
func (e *environment) store(ctx context.Context) (store.Store, error) {
	stack, err := e.deployment(ctx)
	if err != nil {
		return store.Store{}, err
	}
	if stack != nil {
		return stack.Store, nil
	}
	database, err := e.embedded()
	if err != nil {
		return store.Store{}, err
	}
	return database.Store, nil
}

// embedded opens the home's database on first use, for commands that also serve its queue and timers.
func (e *environment) embedded() (*embedded.DB, error) {
	if e.database == nil {
		database, err := embedded.Open(e.home.Database())
		if err != nil {
			return nil, err
		}
		database.Secrets = e.home
		e.database = database
	}
	return e.database, nil
}

// agentParts builds the agent that the command acts on, for its stores and operations.
func (e *environment) agentParts(ctx context.Context) (*agent.Agent, error) {
	options, err := e.hostOptions(ctx)
	if err != nil {
		return nil, err
	}
	return agent.NewHost(options).Agent(ctx, e.agent)
}

func (e *environment) close() error {
	if e.database == nil {
		return nil
	}
	return e.database.Close()
}

func (e *environment) redact(text string) string {
	if e.home == nil {
		return guard.NewRedactor().Redact(text)
	}
	return guard.NewRedactor(e.home.SecretValues()...).Redact(text)
}

func (e *environment) ledger(ctx context.Context, agent string) (*spend.Ledger, error) {
	st, err := e.store(ctx)
	if err != nil {
		return nil, err
	}
	cfg, err := e.configOf(ctx, agent)
	return &spend.Ledger{Config: cfg, Table: st.Table}, err
}
