package transfer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"talaria/shared/config"
	"talaria/shared/state/people"
)

const keptYours = "this agent has its own already, which stays"

// Settings adds a source's persona, variables, settings and paired users to an agent's.
// It overwrites nothing that the agent has.
func (s *Source) Settings(to *config.Draft) (*Report, error) {
	report := newReport(to.Agent)
	// Variables come first, since settings may refer to them.
	if err := s.variables(to, report); err != nil {
		return report, err
	}
	if err := s.copyIfNew("SOUL.md", &to.Soul, report); err != nil {
		return report, err
	}
	if s.has(recordsFile) && to.YAML == "" {
		return report, s.copyIfNew("config.yaml", &to.YAML, report)
	}
	return report, s.keys(to, report)
}

func (s *Source) copyIfNew(name string, ours *string, report *Report) error {
	theirs, err := s.text(name)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(theirs) == "" || strings.TrimSpace(theirs) == strings.TrimSpace(*ours):
		return nil
	case strings.TrimSpace(*ours) != "":
		report.skip(name, keptYours)
		return nil
	case len(theirs) > config.MaxFileBytes:
		report.skip(name, fmt.Sprintf("it is over %d bytes", config.MaxFileBytes))
		return nil
	}
	report.count(name, 1)
	*ours = theirs
	return nil
}

func (s *Source) variables(to *config.Draft, report *Report) error {
	text, err := s.text(".env")
	if err != nil {
		return err
	}
	theirs, warnings := config.ParseEnv(text)
	for _, warning := range warnings {
		report.skip("a line of .env", warning)
	}
	s.admitPaired(&config.Config{Env: theirs, Declared: to.Declared()}, report)
	theirs["TALARIA_TIMEZONE"] = cmp.Or(theirs["TALARIA_TIMEZONE"], theirs["HERMES_TIMEZONE"])
	ours := to.Variables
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
			if err := to.Set(name, value); err != nil {
				return err
			}
			report.count("variables", 1)
		}
	}
	return nil
}

// admitPaired puts paired users on the allow-lists. An account that was the only one allowed stays the owner's.
func (s *Source) admitPaired(theirs *config.Config, report *Report) {
	env := theirs.Env
	owners := people.NewDirectory(theirs).OwnerAccounts()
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
		list := theirs.Declared.Platform(strings.TrimSuffix(filepath.Base(path), "-approved.json")).Prefix + "_ALLOWED_USERS"
		allowed := append(env.List(list), slices.Collect(maps.Keys(users))...)
		slices.Sort(allowed)
		env[list] = strings.Join(slices.Compact(allowed), ",")
	}
	if len(people.NewDirectory(theirs).OwnerAccounts()) == 0 && len(owners) > 0 {
		env["TALARIA_OWNER"] = strings.Join(owners, ",")
	}
}

// keys sets one key at a time, so that one which Talaria lacks or refuses costs no other.
func (s *Source) keys(to *config.Draft, report *Report) error {
	ours, err := leavesOf(to.YAML)
	if err != nil {
		return err
	}
	// Hermes also takes variables as top-level keys, which SetKey sends to .env.
	maps.Copy(ours, to.Variables)
	var theirs map[string]string
	text, err := s.text("config.yaml")
	if err == nil {
		theirs, err = leavesOf(text)
	}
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
			if refusals[key] = to.SetKey(key, theirs[key]); refusals[key] == nil {
				report.count("settings", 1)
			}
			return refusals[key] == nil
		})
	}
	for _, key := range waiting {
		why := refusals[key].Error()
		if _, err := (&config.Config{Settings: config.Defaults(), Declared: to.Declared()}).Get(key); err != nil {
			why = "Talaria has no such setting, or not with that value"
		}
		report.skip(key, why)
	}
	return nil
}

// leavesOf flattens config.yaml into dotted keys, with lists on one line.
func leavesOf(text string) (_ map[string]string, err error) {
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
