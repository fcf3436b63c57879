package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"talaria/shared/base/guard/scan"
	"talaria/shared/channel/console"
	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
	"talaria/shared/state/skill/hub"
)

func (s *skillsCLI) hub() hub.Hub {
	env := s.parts.Config.Env
	return hub.Hub{HTTP: s.parts.Config.ServiceClient(), GitHub: cmp.Or(env["GITHUB_API_URL"], "https://api.github.com"), Token: env["GITHUB_TOKEN"]}
}

// installer shares what the owner installs with the whole agent, unless --scope names someone else.
func (s *skillsCLI) installer(only []string) hub.Installer {
	installer := hub.Installer{Store: s.store, Scope: s.scope, Only: only, Force: s.force}
	if s.scope == conversation.PersonScope(conversation.OwnerPerson) {
		installer.Scope = skill.Shared
	}
	answers := bufio.NewScanner(s.in)
	installer.Accept = func(name string, findings []scan.Finding) bool {
		if s.yes {
			return true
		}
		for _, finding := range findings {
			fmt.Fprintln(s.errOut, " ", console.Printable(finding.String()))
		}
		fmt.Fprintf(s.errOut, "Install %s despite these findings? [y/N] ", name)
		return answers.Scan() && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answers.Text())))
	}
	return installer
}

func (s *skillsCLI) install(ctx context.Context, args []string) error {
	if name, official := strings.CutPrefix(args[0], string(hub.Official)+"/"); official {
		if _, err := os.Stat(args[0]); err != nil {
			return s.rollback(ctx, []string{name, "0"})
		}
	}
	source, err := s.hub().Open(ctx, args[0])
	if err != nil {
		return err
	}
	return s.installed(s.installer(args[1:]).Install(ctx, source))
}

func (s *skillsCLI) update(ctx context.Context, names []string) error {
	skills, err := s.store.List(ctx, s.scope)
	if err != nil {
		return err
	}
	bySource := map[string][]string{}
	for _, k := range skills {
		if k.Source != "" && (len(names) == 0 || slices.Contains(names, k.Name)) {
			bySource[k.Source] = append(bySource[k.Source], k.Name)
		}
	}
	if len(bySource) == 0 && len(names) > 0 {
		return fmt.Errorf("%s was not installed from anywhere", strings.Join(names, ", "))
	}
	var all []hub.Result
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(bySource)) {
		source, err := s.hub().Open(ctx, name)
		if err == nil {
			var results []hub.Result
			results, err = s.installer(bySource[name]).Install(ctx, source)
			all = append(all, results...)
		}
		failures = append(failures, err)
	}
	return s.installed(all, errors.Join(failures...))
}

func (s *skillsCLI) installed(results []hub.Result, failure error) error {
	if len(results) == 0 && failure != nil {
		return failure
	}
	var refusals []string
	err := printList(s.environment, results, []string{"NAME", "STATUS", "NOTE"}, func(r hub.Result) []string {
		if r.Reason == "" && len(r.Findings) > 0 {
			r.Reason = fmt.Sprintf("findings accepted: %d, the first being %s", len(r.Findings), r.Findings[0])
		}
		return []string{r.Name, r.Status, r.Reason}
	})
	for _, result := range results {
		if result.Status == hub.Refused {
			refusals = append(refusals, console.Printable(fmt.Sprintf("\n  %s: %s", result.Path, result.Reason)))
		}
	}
	if len(refusals) > 0 {
		failure = errors.Join(failure, fmt.Errorf("%d of %d skills were refused:%s", len(refusals), len(results), strings.Join(refusals, "")))
	}
	return errors.Join(err, failure)
}

func (s *skillsCLI) search(ctx context.Context, words []string) error {
	skills, err := s.store.List(ctx, s.scope)
	if err != nil {
		return err
	}
	for _, name := range append(s.sources, s.parts.Config.Skills.Sources...) {
		source, err := s.hub().Open(ctx, name)
		if err != nil {
			return err
		}
		err = source.Each(func(found hub.Found) error {
			if doc, err := found.Files.Document(filepath.Base(found.Path)); err == nil {
				skills = append(skills, skill.Skill{Meta: doc.Meta, State: "available", Author: skill.Author(name), Source: name, Tier: string(source.Tier)})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.table(skill.Search(skills, strings.Join(words, " ")))
}

func (s *skillsCLI) export(ctx context.Context, args []string) error {
	names, dir := args[:len(args)-1], args[len(args)-1]
	if len(names) == 0 {
		skills, err := s.store.List(ctx, s.scope)
		if err != nil {
			return err
		}
		for _, k := range slices.DeleteFunc(skills, func(k skill.Skill) bool { return k.Author == skill.Bundled }) {
			names = append(names, k.Name)
		}
	}
	var folders []string
	for _, name := range names {
		loaded, err := s.store.Load(ctx, s.scope, name)
		if err != nil {
			return err
		}
		folder := filepath.Join(dir, loaded.Skill.Name)
		if err := loaded.Export(folder); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists already; export to another folder", folder)
		} else if err != nil {
			return err
		}
		folders = append(folders, folder)
	}
	return printList(s.environment, folders, []string{"EXPORTED"}, func(folder string) []string { return []string{folder} })
}

func (s *skillsCLI) verify(ctx context.Context, args []string) error {
	name := strings.Join(args, "")
	verdicts, err := s.verdicts(ctx, name)
	if err != nil {
		return err
	}
	if len(verdicts) == 0 && name != "" {
		if _, err := s.find(ctx, name); err != nil {
			return err
		}
	}
	err = printList(s.environment, verdicts, []string{"NAME", "SCOPE", "VERSION", "RESULT"}, func(v skill.Verdict) []string {
		return []string{v.Name, v.Scope, fmt.Sprint(v.Version), cmp.Or(v.Problem, "ok")}
	})
	var failed []string
	for _, verdict := range verdicts {
		if !verdict.OK {
			failed = append(failed, verdict.Name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("verification failed for %q; `talaria skills rollback` or a fresh install mends a skill", slices.Compact(failed))
	}
	return err
}

func (s *skillsCLI) verdicts(ctx context.Context, name string) (verdicts []skill.Verdict, err error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		verdicts, err = s.store.Verify(ctx)
		return slices.DeleteFunc(verdicts, func(v skill.Verdict) bool { return name != "" && v.Name != name }), err
	}
	source, err := s.hub().Open(ctx, name)
	if err != nil {
		return nil, err
	}
	err = source.Each(func(found hub.Found) error {
		manifest, err := s.store.VerifyExport(ctx, found.Files)
		verdict := skill.Verdict{Name: filepath.Base(found.Path), Version: manifest.Version, OK: true}
		if err = cmp.Or(found.Problem, err); err != nil {
			verdict.OK, verdict.Problem = false, err.Error()
		}
		verdicts = append(verdicts, verdict)
		return nil
	})
	return verdicts, err
}
