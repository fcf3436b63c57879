package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Programs are those that a model is told about, whether they are there or not.
func Programs() []string {
	return strings.Fields("python3 pip uv git tar gzip unzip find xargs diff patch make which jq rg curl node gcc ffmpeg")
}

// Packages are the same for Python, by the names under which they are imported.
func Packages() []string { return strings.Fields("numpy pandas matplotlib openpyxl xlrd pypdf PIL") }

// Inventory says in one line which of the names a sandbox has and which it lacks.
func Inventory(names []string, has func(name string) bool) string {
	var parts []string
	for _, part := range []struct {
		verb  string
		there bool
	}{{"has", true}, {"lacks", false}} {
		if chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return has(name) != part.there }); len(chosen) > 0 {
			parts = append(parts, part.verb+" "+strings.Join(chosen, ", "))
		}
	}
	return "The sandbox " + strings.Join(parts, "; it ") + "."
}

// Survey finds out a workspace's Inventory by running a command there.
func Survey(ctx context.Context, workspace Workspace) (string, error) {
	script := fmt.Sprintf(`for name in %s; do type -P $name >/dev/null && echo $name; done
python3 -c 'import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))' %s 2>/dev/null`,
		strings.Join(Programs(), " "), strings.Join(Packages(), " "))
	outcome, err := workspace.Run(ctx, Command{Script: script, Timeout: 20 * time.Second})
	if err == nil && outcome.Problem != "" {
		err = fmt.Errorf("list the sandbox's programs: %s", outcome.Problem)
	}
	found := strings.Fields(outcome.Output)
	return Inventory(append(Programs(), Packages()...), func(name string) bool { return slices.Contains(found, name) }), err
}

// Describe is what a model is told of a workspace before it has run anything there.
func (t Traits) Describe() string {
	return cmp.Or(t.Inventory, "The result of your first command says which programs it has and lacks.") + " " + t.Hint
}
