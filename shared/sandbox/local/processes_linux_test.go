package local_test

import (
	"fmt"
	"os/exec"
	"testing"

	"talaria/shared/sandbox"
	"talaria/shared/sandbox/local"
)

func TestOnlyTheHostsCommandsSeeOtherProcesses(t *testing.T) {
	private := exec.CommandContext(t.Context(), "bash", "-c", "exec -a a-private-errand sleep 60")
	if err := private.Start(); err != nil {
		t.Fatal(err)
	}
	const look = `grep -qs 'a-private-[e]rrand' /proc/[0-9]*/cmdline /proc/$1/cmdline && echo seen; cat <(head -c 3 /proc/meminfo)`
	for _, tc := range []struct {
		forHost bool
		scope   string
		sees    bool
	}{{true, "person:owner", true}, {true, "person:ann", false}, {true, "group:family", false}, {false, "person:owner", false}} {
		workspace := local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 20, ForHost: tc.forHost})(sandbox.Place{Scope: tc.scope})
		got, err := workspace.Run(t.Context(), sandbox.Command{Script: fmt.Sprintf("set -- %d; %s", private.Process.Pid, look)})
		// Without Landlock only the owner may run anything.
		if want := map[bool]string{true: "seen\nMem", false: "Mem"}[tc.sees || !local.Confined()]; got.Output != want {
			t.Errorf("%+v gave %q (%v), want %q", tc, got.Output, err, want)
		}
	}
}
