package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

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

// EditStored lets edit work on a deployed agent's settings as files in a scratch
// home, and stores what it changed. An agent that does not exist is created.
func EditStored(ctx context.Context, st store.Store, agent string, edit func(*Home) error) error {
	dir, err := os.MkdirTemp("", "talaria-settings-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	home := &Home{Dir: dir, Process: Env{}}
	files, version, err := store.Load[Files](ctx, st.Table, filesKey(agent))
	if err != nil {
		return err
	}
	before, err := home.fill(ctx, st.Secrets, agent, files)
	if err == nil {
		err = edit(home)
	}
	if err != nil {
		return err
	}
	texts, err := home.read(agent)
	if err != nil {
		return err
	}
	after, _ := ParseEnv(texts.env)
	for name, value := range after {
		if value != before[name] && value != "" && !awsCredentialName.MatchString(name) {
			err = errors.Join(err, st.Secrets.Set(ctx, agent, ShelfOf(name), name, value))
		}
	}
	for name := range before {
		if after[name] == "" {
			err = errors.Join(err, st.Secrets.Delete(ctx, agent, ShelfOf(name), name))
		}
	}
	if err != nil || texts.Files == files && version > 0 {
		return err
	}
	if err = commitFiles(ctx, st.Table, agent, texts.Files, version); errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("the settings of %s were changed by someone else meanwhile, so make your change again: %w", agent, err)
	}
	return err
}

// fill writes a deployed agent's files and variables into the home, and returns the variables.
func (h *Home) fill(ctx context.Context, secrets store.Secrets, agent string, files Files) (Env, error) {
	err := os.MkdirAll(h.AgentDir(agent), 0o700)
	for name, text := range map[string]string{"config.yaml": files.YAML, "SOUL.md": files.Soul} {
		if text != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(h.AgentDir(agent), name), []byte(text), 0o600))
		}
	}
	variables := Env{}
	for _, shelf := range []store.Shelf{store.Inbound, store.Private} {
		shelved, readErr := secrets.Read(ctx, agent, shelf)
		maps.Copy(variables, shelved)
		err = errors.Join(err, readErr)
	}
	for name, value := range variables {
		err = errors.Join(err, h.Set(ctx, agent, store.Private, name, value))
	}
	return variables, err
}

// SuspendedVariable is set by the host to stop an agent from calling any model.
const SuspendedVariable = "TALARIA_SUSPENDED"

// Suspended reports whether it is.
func (c *Config) Suspended() bool { return c.Env.Bool(SuspendedVariable, false) }
