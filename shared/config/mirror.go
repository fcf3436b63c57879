package config

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"talaria/shared/store"
)

// The list of a deployment's agents is filed under the host's own.
func listedKey(agent string) store.Key {
	return store.Key{Partition: store.Partition(MainAgent, "agents"), Sort: agent}
}

// StoredAgents lists a deployment's agents: main, then the others by name.
func StoredAgents(ctx context.Context, table store.Table) ([]string, error) {
	items, err := table.Query(ctx, store.Query{Partition: listedKey("").Partition})
	names := []string{MainAgent}
	for _, item := range items {
		if item.Sort != MainAgent {
			names = append(names, item.Sort)
		}
	}
	return names, err
}

// Unlist takes an agent off that list.
func Unlist(ctx context.Context, table store.Table, agent string) error {
	return table.Commit(ctx, store.Delete(listedKey(agent)))
}

// StoredDraft reads a deployed agent's files and variables. One that does not exist has none.
func StoredDraft(ctx context.Context, st store.Store, agent string) (*Draft, error) {
	draft, _, err := readStored(ctx, st, agent)
	return draft, err
}

func readStored(ctx context.Context, st store.Store, agent string) (draft *Draft, version int64, err error) {
	draft = &Draft{Agent: agent, Variables: Env{}}
	if draft.Files, version, err = store.Load[Files](ctx, st.Table, filesKey(agent)); err != nil {
		return nil, 0, err
	}
	for _, shelf := range []store.Shelf{store.Inbound, store.Private} {
		shelved, err := st.Secrets.Read(ctx, agent, shelf)
		if err != nil {
			return nil, 0, err
		}
		maps.Copy(draft.Variables, shelved)
	}
	return draft, version, nil
}

// EditStored saves what change does to a deployed agent's draft. An agent that does not exist is created.
func EditStored(ctx context.Context, st store.Store, agent string, change func(*Draft) error) error {
	before, version, err := readStored(ctx, st, agent)
	if err != nil {
		return err
	}
	after := before.Clone()
	if err := change(after); err != nil {
		return err
	}
	for _, name := range before.Variables.Differences(after.Variables) {
		switch value := after.Variables[name]; {
		case value == "":
			err = st.Secrets.Delete(ctx, agent, ShelfOf(name), name)
		case !awsCredentialName.MatchString(name):
			err = st.Secrets.Set(ctx, agent, ShelfOf(name), name, value)
		}
		if err != nil {
			return fmt.Errorf("save %s: %w", name, err)
		}
	}
	if after.Files == before.Files && version > 0 {
		return nil
	}
	if err = commitFiles(ctx, st.Table, agent, after.Files, version); errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("the settings of %s were changed by someone else meanwhile, so make your change again: %w", agent, err)
	}
	return err
}

// SuspendedVariable is set by the host to stop an agent from calling any model.
const SuspendedVariable = "TALARIA_SUSPENDED"

// Suspended reports whether it is.
func (c *Config) Suspended() bool { return c.Env.Bool(SuspendedVariable, false) }
