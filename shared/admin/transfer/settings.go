package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talaria/shared/config"
	"talaria/shared/state/people"
	"talaria/shared/store"
)

const keptYours = "this agent has its own already, which stays"

// Settings adds a source's persona, variables, settings and paired users to an agent of a home.
// It overwrites nothing that the agent has.
func (s *Source) Settings(ctx context.Context, home *config.Home, agent string) (*Report, error) {
	report := newReport(agent)
	if err := os.MkdirAll(home.AgentDir(agent), 0o700); err != nil {
		return report, err
	}
	target := &Source{Dir: home.AgentDir(agent)}
	// Variables come first, since settings may refer to them.
	if err := s.variables(ctx, home, agent, report); err != nil {
		return report, err
	}
	if err := s.copyIfNew("SOUL.md", target, report); err != nil {
		return report, err
	}
	if s.has(recordsFile) && !target.has("config.yaml") {
		return report, s.copyIfNew("config.yaml", target, report)
	}
	return report, s.keys(ctx, home, target, report)
}

func (s *Source) copyIfNew(name string, target *Source, report *Report) error {
	theirs, err := s.text(name)
	ours, ourErr := target.text(name)
	switch {
	case err != nil || ourErr != nil:
		return errors.Join(err, ourErr)
	case strings.TrimSpace(theirs) == "" || theirs == ours:
		return nil
	case strings.TrimSpace(ours) != "":
		report.skip(name, keptYours)
		return nil
	case len(theirs) > config.MaxFileBytes:
		report.skip(name, fmt.Sprintf("it is over %d bytes", config.MaxFileBytes))
		return nil
	}
	report.count(name, 1)
	return os.WriteFile(filepath.Join(target.Dir, name), []byte(theirs), 0o600)
}

func (s *Source) variables(ctx context.Context, home *config.Home, agent string, report *Report) error {
	text, err := s.text(".env")
	if err != nil {
		return err
	}
	theirs, warnings := config.ParseEnv(text)
	for _, warning := range warnings {
		report.skip("a line of .env", warning)
	}
	s.admitPaired(theirs, report)
	theirs["TALARIA_TIMEZONE"] = cmp.Or(theirs["TALARIA_TIMEZONE"], theirs["HERMES_TIMEZONE"])
	ours, err := home.Read(ctx, agent, store.Private)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		switch value := theirs[name]; {
		case value == "" || value == ours[name] || name == "HERMES_TIMEZONE":
		case strings.HasPrefix(name, "HERMES_"):
			report.skip(name, "it is a switch of Hermes itself")
		case ours[name] != "":
			report.skip(name, keptYours)
		case config.CheckVariable(name, value) != nil:
			report.skip(name, config.CheckVariable(name, value).Error())
		default:
			if err := home.Set(ctx, agent, config.ShelfOf(name), name, value); err != nil {
				return err
			}
			report.count("variables", 1)
		}
	}
	return nil
}

// admitPaired puts paired users on the allow-lists. An account that was the only one allowed stays the owner's.
func (s *Source) admitPaired(env config.Env, report *Report) {
	owners := people.NewDirectory(env).OwnerAccounts()
	older, _ := filepath.Glob(s.path("pairing/*-approved.json")) // The patterns are well formed.
	newer, _ := filepath.Glob(s.path("platforms/pairing/*-approved.json"))
	for _, path := range append(older, newer...) {
		var users map[string]json.RawMessage
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal([]byte(config.DecodeText(data)), &users)
		}
		if err != nil {
			report.skip(filepath.Base(path), err.Error())
			continue
		}
		list := people.Prefix(strings.TrimSuffix(filepath.Base(path), "-approved.json")) + "_ALLOWED_USERS"
		allowed := append(env.List(list), slices.Collect(maps.Keys(users))...)
		slices.Sort(allowed)
		env[list] = strings.Join(slices.Compact(allowed), ",")
	}
	if len(people.NewDirectory(env).OwnerAccounts()) == 0 && len(owners) > 0 {
		env["TALARIA_OWNER"] = strings.Join(owners, ",")
	}
}

// keys sets one key at a time, so that one which Talaria lacks or refuses costs no other.
func (s *Source) keys(ctx context.Context, home *config.Home, target *Source, report *Report) error {
	ours, err := target.leaves()
	if err != nil {
		return err
	}
	// Hermes also takes variables as top-level keys, which SetKey sends to .env.
	variables, err := home.Read(ctx, report.Agent, store.Private)
	if err != nil {
		return err
	}
	maps.Copy(ours, variables)
	theirs, err := s.leaves()
	if err != nil {
		report.skip("config.yaml", err.Error())
		return nil
	}
	waiting, refusals := slices.Sorted(maps.Keys(theirs)), map[string]error{}
	// A key may be valid only once another is set, so go round until nothing changes.
	for before := -1; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(key string) bool {
			if own, set := ours[key]; set {
				if own != theirs[key] && !config.IsSecret(key) {
					report.skip(key, keptYours)
				}
				return true
			}
			if refusals[key] = home.SetKey(ctx, report.Agent, key, theirs[key]); refusals[key] == nil {
				report.count("settings", 1)
			}
			return refusals[key] == nil
		})
	}
	for _, key := range waiting {
		why := refusals[key].Error()
		if _, err := (&config.Config{Settings: config.Defaults()}).Get(key); err != nil {
			why = "Talaria has no such setting, or not with that value"
		}
		report.skip(key, why)
	}
	return nil
}

// leaves flattens config.yaml into dotted keys, with lists on one line.
func (s *Source) leaves() (map[string]string, error) {
	text, err := s.text("config.yaml")
	var root yaml.Node
	if len(text) > config.MaxFileBytes {
		err = fmt.Errorf("it is over the limit of %d bytes", config.MaxFileBytes)
	}
	if err == nil {
		err = cmp.Or(yaml.Unmarshal([]byte(text), &root), config.CheckShape(&root))
	}
	leaves := map[string]string{}
	if err != nil || len(root.Content) == 0 {
		return leaves, err
	}
	var walk func(key string, node *yaml.Node)
	walk = func(key string, node *yaml.Node) {
		switch {
		case key == "_config_version" || node.Tag == "!!null":
		case node.Kind == yaml.MappingNode:
			for pair := range slices.Chunk(node.Content, 2) {
				walk(strings.TrimPrefix(key+"."+pair[0].Value, "."), pair[1])
			}
		case node.Kind == yaml.SequenceNode && len(node.Content) > 0:
			node.Style = yaml.FlowStyle
			flow, _ := yaml.Marshal(node) // It was just parsed.
			leaves[key] = strings.TrimSpace(string(flow))
		case node.Kind == yaml.ScalarNode && node.Value != "":
			leaves[cmp.Or(map[string]string{"model": "model.default", "model.model": "model.default"}[key], strings.Replace(key, "agent.personalities.", "personalities.", 1))] = node.Value
		}
	}
	walk("", root.Content[0])
	return leaves, nil
}
