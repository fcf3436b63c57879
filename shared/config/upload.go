package config

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"talaria/shared/store"
)

// Upload sends a deployment what has changed in a home's agent since the last upload. The deployment is
// the truth: where it has changed the same value, it keeps its own, and that value is named in kept.
//
// The home's variables are those of its .env, and those of the process that were
// declared, or that config.yaml refers to. AWS credentials stay behind.
func Upload(ctx context.Context, home *Home, agent string, to store.Store) (kept []string, _ error) {
	u, err := compare(ctx, home, agent, to)
	if err != nil {
		return nil, err
	}
	if u.stack.deployKey == "" {
		if err := to.Secrets.Set(ctx, agent, store.Private, deployKeyVariable, u.key); err != nil {
			return nil, fmt.Errorf("upload the variables: %w", err)
		}
	}
	merged, err := u.merge()
	if err == nil {
		err = u.stack.save(ctx, merged)
	}
	if err != nil {
		return nil, fmt.Errorf("upload the settings: %w", err)
	}
	// It comes last: after a failure, what was sent counts as agreed, and the rest as still to send.
	return u.kept, baseline{digest(u.key, keyCheckValue), u.ours, u.saved}.save(ctx, to.Table, home, agent)
}

// PreviewUpload returns the settings that the deployment would have after an Upload.
func PreviewUpload(ctx context.Context, home *Home, agent string, to store.Store) (*Config, error) {
	u, err := compare(ctx, home, agent, to)
	if err != nil {
		return nil, err
	}
	merged, err := u.merge()
	if err != nil {
		return nil, err
	}
	return merged.Config()
}

// NoteAgreement records the values that a home and a deployment share as sent. It
// follows an edit of both, so that the home's next change of that value is no conflict.
func NoteAgreement(ctx context.Context, home *Home, agent string, with store.Store) error {
	u, err := compare(ctx, home, agent, with)
	if err != nil || !u.sameHome {
		return err
	}
	for _, item := range slices.AppendSeq(slices.Collect(maps.Keys(u.ours)), maps.Keys(u.last.Digests)) {
		if u.ours[item] == u.theirs[item] {
			u.last.Digests[item] = u.ours[item]
		}
	}
	u.last.Saved = slices.Compact(slices.Sorted(slices.Values(append(u.last.Saved, u.saved...))))
	return u.last.save(ctx, with.Table, home, agent)
}

// upload compares a home's agent with a stack's, and with what was last sent.
type upload struct {
	home  *Draft
	stack storedCopy
	// saved names the variables of the home's .env.
	saved []string
	key   string

	last baseline
	// sameHome is set if this home made last. Only then does a value that it lacks count as removed.
	sameHome                   bool
	ours, theirs               map[string]string
	ourSettings, theirSettings leafList

	kept []string
}

func compare(ctx context.Context, home *Home, agent string, with store.Store) (u *upload, err error) {
	u = &upload{}
	if u.home, u.saved, err = home.portable(agent); err != nil {
		return nil, err
	}
	if u.stack, err = readStored(ctx, with, home.Declared, agent); err != nil {
		return nil, fmt.Errorf("read the stack's settings: %w", err)
	}
	own, latest := baselineKeys(home, agent)
	u.last, err = loadBaseline(ctx, with.Table, own, u.stack.deployKey)
	if u.sameHome = u.last.Digests != nil; err == nil && !u.sameHome {
		u.last, err = loadBaseline(ctx, with.Table, latest, u.stack.deployKey)
	}
	if err != nil {
		return nil, err
	}
	u.key = cmp.Or(u.stack.deployKey, rand.Text())
	if u.ours, u.ourSettings, err = digests(u.key, u.home); err == nil {
		u.theirs, u.theirSettings, err = digests(u.key, u.stack.Draft)
	}
	return u, err
}

// sends decides on one item, and notes a conflict under its name.
func (u *upload) sends(item, name string) bool {
	ours, theirs, last := u.ours[item], u.theirs[item], u.last.Digests[item]
	switch {
	case ours == theirs:
		return false
	case u.last.Digests == nil:
		return u.sendsWithNoRecord(item, name)
	case ours == last, ours == "" && !u.sameHome:
		return false
	case theirs != last:
		u.kept = append(u.kept, name)
		return false
	}
	return true
}

// sendsWithNoRecord is for a first deploy, or a stack whose last deploy left no baseline.
// On such a stack only the dashboard can have made a change, and only to a platform.
func (u *upload) sendsWithNoRecord(item, name string) bool {
	declared := u.home.declared
	switch {
	case !strings.HasPrefix(item, variableItem):
		return true
	case u.theirs[item] == "":
		return true
	case u.ours[item] == "" && !admits(name):
		return false
	case admits(name) || declared.is(name, asked):
		u.kept = append(u.kept, name)
		return false
	}
	return true
}

// admits reports whether a variable lets people in.
func admits(name string) bool { return name == OwnerVariable || strings.Contains(name, "_ALLOW") }

func (u *upload) merge() (*Draft, error) {
	merged := u.stack.Clone()
	for _, name := range u.stack.Variables.Differences(u.home.Variables) {
		item, value := variableItem+name, u.home.Variables[name]
		// A key that only an earlier shell had has not been removed. Who is let in, and what commands get, must not linger so.
		if last := u.last.Digests[item]; value == "" && last != "" && u.sameHome && !slices.Contains(u.last.Saved, name) && !admits(name) && !strings.HasPrefix(name, SandboxPrefix) {
			u.ours[item] = last
		} else if u.sends(item, name) {
			merged.Variables[name] = value
		}
	}
	if u.sends(soulItem, soulItem) {
		merged.Soul = u.home.Soul
	}
	var err error
	if merged.YAML, err = u.mergeSettings(); err != nil {
		return nil, err
	}
	if _, err := merged.Config(); err != nil && merged.YAML != u.stack.YAML {
		merged.YAML, u.kept = u.stack.YAML, append(u.kept, fmt.Sprintf("config.yaml (the two do not fit together: %v)", err))
	}
	_, err = merged.Config()
	return merged, err
}

// mergeSettings returns one side's own text, comments and all, unless the result is a mixture.
func (u *upload) mergeSettings() (string, error) {
	var merged leafList
	sent := false
	for _, theirs := range u.theirSettings {
		if u.ourSettings.index(theirs.key) < 0 && u.sends(settingItem+theirs.key, theirs.String()) {
			sent = true
			continue
		}
		merged = append(merged, theirs)
	}
	for _, ours := range u.ourSettings {
		if u.sends(settingItem+ours.key, ours.String()) {
			merged, sent = merged.with(ours), true
		}
	}
	switch {
	case len(merged) == len(u.ourSettings) && !slices.ContainsFunc(merged, func(l leaf) bool { return l.text() != u.ourSettings.text(l.key) }):
		return u.home.YAML, nil
	case !sent:
		return u.stack.YAML, nil
	}
	return merged.yaml()
}

// portable returns the part of an agent that may leave the machine, having checked that it loads.
func (h *Home) portable(agent string) (_ *Draft, saved []string, _ error) {
	if !h.exists(agent) {
		return nil, nil, &UnknownAgentError{agent}
	}
	if len(h.Declared.Variables) == 0 {
		return nil, nil, errors.New("the home was given no declared variables, so those of the process would be left out")
	}
	local, err := h.Draft(agent)
	if err != nil {
		return nil, nil, err
	}
	saved = slices.Sorted(maps.Keys(local.Variables))
	wanted := slices.Concat(saved, h.named, references(local.YAML))
	leaving := &Draft{Agent: agent, Files: local.Files, Variables: local.env(), declared: h.Declared}
	for name, value := range leaving.Variables {
		if isAWSCredential(name) || name == deployKeyVariable || !slices.Contains(wanted, name) && !h.Declared.is(name, portable) {
			delete(leaving.Variables, name)
		} else if err := CheckVariable(name, value); err != nil {
			return nil, nil, err
		}
	}
	_, err = leaving.Config()
	return leaving, saved, err
}
