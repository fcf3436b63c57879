package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OwnerVariable lists the accounts of an agent's owner.
const OwnerVariable = "TALARIA_OWNER"

// Draft is a copy in memory of one agent's files and variables. Changes to it are saved by Home.Edit or EditStored.
type Draft struct {
	Agent string
	Files
	// Variables are the saved ones, without those of the process.
	Variables Env

	// dotenv is the text that the variables were read from, if they were.
	dotenv string
	// inherited are the process's variables, to which config.yaml may refer.
	inherited Env
	// process has the ones that it does not inherit, too.
	process  Env
	declared Catalog
}

// Clone returns a draft that changes apart from this one.
func (d *Draft) Clone() *Draft {
	clone := *d
	clone.Variables = maps.Clone(d.Variables)
	return &clone
}

func (d *Draft) env() Env {
	env := Env{}
	maps.Copy(env, d.Variables)
	maps.Copy(env, d.inherited)
	maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
	return env
}

// Config returns the settings that the draft would give.
func (d *Draft) Config() (*Config, error) { return d.declared.New(d.Agent, d.Files, d.env()) }

// Declared is the catalog of the home or stack that the draft is from.
func (d *Draft) Declared() Catalog { return d.declared }

// DotEnv returns the variables as a .env, with the comments of the one that they came from.
func (d *Draft) DotEnv() string { return withVariables(d.dotenv, d.Variables) }

func withVariables(dotenv string, variables Env) string {
	before, _ := ParseEnv(dotenv)
	for _, name := range before.Differences(variables) {
		dotenv = setEnv(dotenv, name, variables[name])
	}
	return dotenv
}

// Differences names the variables whose values differ, in the order in which to save them.
// The owner goes first, so that no state in between makes an owner of someone else.
func (e Env) Differences(other Env) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(e)), maps.Keys(other))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return e[name] == other[name] })
	if at := slices.Index(names, OwnerVariable); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, OwnerVariable)
	}
	return names
}

// Set gives a variable a value.
func (d *Draft) Set(name, value string) error {
	if err := checkAssignment(name, value); err != nil {
		return err
	}
	d.Variables[name] = value
	return nil
}

func checkAssignment(name, value string) error {
	err := CheckVariable(name, value)
	if name == "TALARIA_TIMEZONE" {
		err = errors.Join(err, checkZone(value))
	}
	return err
}

// SetAll is Set for several variables.
func (d *Draft) SetAll(variables Env) (err error) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		err = errors.Join(err, d.Set(name, variables[name]))
	}
	return err
}

// SetKey sets a dotted key of config.yaml, or a variable. A key that holds
// a secret becomes a variable too, and config.yaml refers to it there.
func (d *Draft) SetKey(key, value string) error {
	if IsVariable(key) {
		return d.Set(key, value)
	}
	name, secret := "TALARIA_"+strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(key)), ""
	if IsSecret(key) && value != "" && !placeholder.MatchString(value) {
		secret, value = value, "${"+name+"}"
	}
	text, err := d.declared.SetKey(d.YAML, key, value, d.env())
	if err == nil && secret != "" {
		err = d.Set(name, secret)
	}
	if err == nil {
		d.YAML = text
	}
	return err
}

// AddEntry sets one entry of a top-level section of config.yaml to a value's YAML form, unless the result would not load.
func (d *Draft) AddEntry(section, name string, value any) error {
	entry, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	text, err := d.declared.SetKey(d.YAML, section+"."+name, string(entry), nil)
	if err == nil {
		d.YAML = text
	}
	return err
}

// RemoveEntry deletes one entry of a top-level section of config.yaml, and leaves every other line as it was.
func (d *Draft) RemoveEntry(section, name string) error {
	root, err := parseYAML(d.YAML)
	if err != nil {
		return err
	}
	_, entries := pairOf(root, section)
	if entries == nil {
		return nil
	}
	key, _ := pairOf(entries, name)
	if key == nil {
		return nil
	}
	lines := splitLines(d.YAML)
	if entries.Style != yaml.FlowStyle {
		d.YAML = joinLines(slices.Delete(lines, key.Line-1, pairEnd(lines, key)))
		return nil
	}
	rest, at := *entries, slices.Index(entries.Content, key)
	rest.Content = slices.Delete(slices.Clone(rest.Content), at, at+2)
	text, err := rewrite(lines, root, []string{section}, &rest)
	if err == nil {
		d.YAML = text
	}
	return err
}
