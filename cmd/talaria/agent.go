package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"talaria/shared/admin/hosting"
	"talaria/shared/config"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/spend"
	"talaria/shared/state/token"
	"talaria/shared/store"
)

const inviteLifetime = 7 * 24 * time.Hour

type agentCLI struct {
	*environment
	yes, lend      bool
	daily, monthly string
}

func agentCommand(env *environment) *cobra.Command {
	group, a := &cobra.Command{Use: "agent", Short: "Host several agents, each with its own people, keys and budget"}, &agentCLI{environment: env}
	add := func(use, short string, action func(context.Context, string) error) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return action(cmd.Context(), args[0])
		}}
		group.AddCommand(command)
		return command
	}
	flags := add("create NAME", "Add an agent", a.create).Flags()
	flags.BoolVar(&a.lend, "lend-key", false, "let it use main's model and key, which its owner cannot read")
	flags.StringVar(&a.daily, "daily-usd", "", "a daily ceiling that its owner cannot raise")
	flags.StringVar(&a.monthly, "monthly-usd", "", "a monthly ceiling that its owner cannot raise")
	add("suspend NAME", "Stop an agent from calling any model", a.setSuspended("true"))
	add("resume NAME", "Undo suspend", a.setSuspended("false"))
	add("invite NAME", "Print a one-time link with which someone becomes its owner on the dashboard", a.invite)
	add("delete NAME", "Erase an agent and all of its data", a.delete).Flags().BoolVarP(&a.yes, "yes", "y", false, "confirm")
	add("forget PERSON", "Erase one person's data from the agent", a.forget).Flags().BoolVarP(&a.yes, "yes", "y", false, "confirm")
	group.AddCommand(&cobra.Command{Use: "list", Short: "List the agents", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return a.list(cmd.Context())
	}})
	return group
}

type agentView struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Model  string `json:"model"`
}

func (a *agentCLI) list(ctx context.Context) error {
	names, err := a.agents(ctx)
	if err != nil {
		return err
	}
	return a.print(ctx, names)
}

func (a *agentCLI) view(ctx context.Context, name string) agentView {
	cfg, err := a.configOf(ctx, name)
	if err != nil {
		return agentView{Name: name, Status: err.Error()}
	}
	described, _ := llm.New(llm.Options{Config: cfg}).Describe("") // An agent may have no model yet.
	return agentView{name, map[bool]string{false: "active", true: "suspended"}[cfg.Suspended()], described.Name}
}

func (a *agentCLI) print(ctx context.Context, names []string) error {
	views := make([]agentView, len(names))
	var readers errgroup.Group
	readers.SetLimit(32)
	for i, name := range names {
		readers.Go(func() error {
			views[i] = a.view(ctx, name)
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	return printList(a.environment, views, []string{"NAME", "STATUS", "MODEL"}, func(v agentView) []string { return []string{v.Name, v.Status, v.Model} })
}

func (a *agentCLI) create(ctx context.Context, name string) error {
	if err := config.CheckAgentName(name); err != nil {
		return usageError{err}
	}
	ceiling, err := a.ceiling()
	if err != nil {
		return err
	}
	names, err := a.agents(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(names, name) {
		return fmt.Errorf("agent %s exists already", name)
	}
	lent, err := a.lent(ctx)
	if err != nil {
		return err
	}
	err = a.makeSettings(ctx, name, func(home *config.Home) (err error) {
		for variable, value := range lent {
			err = errors.Join(err, home.Set(ctx, name, store.Private, variable, value))
		}
		return err
	})
	if err != nil {
		return err
	}
	ledger, err := a.ledger(ctx, name)
	if err != nil {
		return err
	}
	if err := ledger.SetCeiling(ctx, ceiling); err != nil {
		return err
	}
	return a.show(agentView{name, "active", lent["TALARIA_MODEL"]}, fmt.Sprintf("Created %s. Set it up with --agent %[1]s, or hand it over with `talaria agent invite %[1]s`.", name))
}

// lent returns the variables that give another agent main's model.
func (a *agentCLI) lent(ctx context.Context) (config.Env, error) {
	if !a.lend {
		return nil, nil
	}
	cfg, err := a.configOf(ctx, config.MainAgent)
	if err != nil {
		return nil, err
	}
	return llm.New(llm.Options{Config: cfg}).Lend()
}

func (a *agentCLI) ceiling() (ceiling config.Caps, _ error) {
	if a.lend {
		// A lent key is never without a ceiling.
		ceiling.DailyUSD = config.Defaults().Budget.DailyUSD
	}
	for _, flag := range []struct {
		period, amount string
		into           **config.Dollars
	}{{"daily", a.daily, &ceiling.DailyUSD}, {"monthly", a.monthly, &ceiling.MonthlyUSD}} {
		if flag.amount == "" {
			continue
		}
		_, usd, err := spend.ParseCap(flag.period, flag.amount)
		if err != nil {
			return ceiling, usagef("--%s-usd: %w", flag.period, err)
		}
		*flag.into = &usd
	}
	return ceiling, nil
}

func (a *agentCLI) setSuspended(value string) func(context.Context, string) error {
	return func(ctx context.Context, name string) error {
		if _, err := a.configOf(ctx, name); err != nil {
			return err
		}
		if err := a.editSettings(ctx, name, func(home *config.Home) error {
			return home.Set(ctx, name, store.Private, config.SuspendedVariable, value)
		}); err != nil {
			return err
		}
		return a.print(ctx, []string{name})
	}
}

func (a *agentCLI) invite(ctx context.Context, name string) error {
	if _, err := a.configOf(ctx, name); err != nil {
		return err
	}
	st, err := a.store(ctx)
	if err != nil {
		return err
	}
	link, err := token.Store{Table: st.Table}.Link(ctx, name, token.Owner(), inviteLifetime)
	if err != nil {
		return err
	}
	return a.show(map[string]string{"url": link}, link+"\nIt works once, within a week. Whoever opens it becomes the owner of "+name+".")
}

func (a *agentCLI) delete(ctx context.Context, name string) error {
	names, err := a.agents(ctx)
	switch {
	case err != nil:
		return err
	case !slices.Contains(names, name):
		return &config.UnknownAgentError{Agent: name}
	case !a.yes:
		return fmt.Errorf("this erases %s and all of its data for good; `talaria export` makes a copy, and --yes confirms", name)
	}
	st, err := a.store(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(hosting.Erase(ctx, st, name), os.RemoveAll(filepath.Join(a.home.Dir, "cache")))
	if a.stack == nil {
		for _, own := range []string{"config.yaml", ".env", "SOUL.md", "chat_history"} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(a.home.AgentDir(name), own)))
		}
		err = errors.Join(err, os.RemoveAll(a.home.Workspace(name)))
	}
	// It stays listed until all else is gone, so that a delete that failed can be run again.
	if err == nil {
		err = config.Unlist(ctx, st.Table, name)
	}
	if err == nil && a.stack == nil && name != config.MainAgent {
		err = os.RemoveAll(a.home.AgentDir(name))
	}
	if err != nil {
		return err
	}
	return a.show(agentView{Name: name, Status: "deleted"}, "Deleted "+name+".")
}

func (a *agentCLI) forget(ctx context.Context, person string) error {
	if !a.yes {
		return fmt.Errorf("this erases all the data of %s for good; --yes confirms", person)
	}
	parts, err := a.agentParts(ctx)
	if err != nil {
		return err
	}
	person = strings.TrimPrefix(person, conversation.PersonScope(""))
	if err := hosting.Forget(ctx, parts, person); err != nil {
		return fmt.Errorf("%s: %w", person, err)
	}
	err = os.RemoveAll(filepath.Join(a.home.Dir, "cache"))
	if a.stack == nil {
		err = errors.Join(err, os.RemoveAll(filepath.Join(a.home.Workspace(a.agent), sandbox.Place{Scope: conversation.PersonScope(person)}.Slug())))
	}
	if err != nil {
		return err
	}
	return a.show(map[string]string{"forgotten": person}, "Erased. They can write again until you take them off the allow-list, or run `talaria pairing revoke`.")
}
