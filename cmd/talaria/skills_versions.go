package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"talaria/shared/channel/console"
	"talaria/shared/state/skill"
)

func versionNumbers(args []string) ([]int, error) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		var err error
		if numbers[i], err = strconv.Atoi(strings.TrimPrefix(arg, "v")); err != nil || numbers[i] < 0 {
			return nil, usagef("%q is not a version's number; `talaria skills history` shows them", arg)
		}
	}
	return numbers, nil
}

func (s *skillsCLI) rollback(ctx context.Context, args []string) error {
	numbers, err := versionNumbers(args[1:])
	if err != nil {
		return err
	}
	return s.change(func(ctx context.Context, k skill.Skill) (skill.Skill, error) {
		return s.store.Rollback(ctx, k, append(numbers, skill.Previous)[0])
	})(ctx, args)
}

func (s *skillsCLI) history(ctx context.Context, args []string) error {
	k, err := s.find(ctx, args[0])
	if err != nil {
		return err
	}
	versions, err := s.store.History(ctx, k)
	if err != nil {
		return err
	}
	return printList(s.environment, versions, []string{"VERSION", "STATUS", "CREATED", "BY", "USES", "FAILURES", "ORIGIN", "TAINT"}, func(v skill.Version) []string {
		status := map[bool]string{true: "earlier", false: "not approved"}[v.Approved]
		if named := map[int]string{k.Live.Number: "live", k.Pending.Number: "pending"}[v.Number]; named != "" {
			status = named
		}
		return []string{fmt.Sprint(v.Number), status, shortTime(v.Created), string(v.Author), fmt.Sprint(v.Uses), fmt.Sprint(v.Failures), v.Origin, v.Taint}
	})
}

func (s *skillsCLI) diff(ctx context.Context, args []string) error {
	numbers, err := versionNumbers(args[1:])
	if err != nil {
		return err
	}
	k, err := s.find(ctx, args[0])
	if err != nil {
		return err
	}
	diff, err := s.store.Compare(ctx, k, numbers...)
	if err != nil {
		return err
	}
	return s.show(map[string]string{"diff": diff}, console.Printable(diff))
}
