package lambda_test

import (
	"context"
	"fmt"
	"testing"

	"talaria/shared/sandbox"
)

const countSleepers = `n=0; for pid in $(cat pids); do grep -qs sleep /proc/$pid/cmdline && n=$((n + 1)); done; echo $n`

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	for name, hide := range map[string]string{
		"in a session of its own": "setsid",
		"without its variables":   "env -i setsid",
		"with lower limits":       "ulimit -x 0; setsid",
		"in another group":        "set -m;",
	} {
		t.Run(name, func(t *testing.T) {
			_, function := newCloud(t)
			workspace := open(function)
			expect(t, workspace, fmt.Sprintf(`(%s sleep 60 >/dev/null 2>&1 & echo $! >pids); until grep -qs '^sleep' /proc/$(cat pids)/cmdline; do :; done; %s`, hide, countSleepers), "1\n")
			expect(t, workspace, countSleepers, "0\n")
		})
	}
}

func TestAnotherInstancesCommandIsLeftAlone(t *testing.T) {
	_, one := newCloud(t)
	_, other := newCloud(t)
	running, finish := context.WithCancel(t.Context())
	go func() {
		defer finish()
		if got, err := open(one).Run(t.Context(), sandbox.Command{Script: "sleep 0.5; echo lived"}); got.Output != "lived\n" {
			t.Errorf("got %+v, %v", got, err)
		}
	}()
	for running.Err() == nil {
		expect(t, open(other), "true", "")
	}
}
