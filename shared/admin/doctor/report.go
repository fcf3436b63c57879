package doctor

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// private matches an AWS account's number and a function's public address.
var private = regexp.MustCompile(`\b\d{12}\b|\b\w+\.lambda-url\.`)

// Report is for attaching to a bug report. It is built only from what is known to hold no secret and nobody's words:
// most findings give their verdict without its details, and variables give their names.
func (d Doctor) Report(ctx context.Context, version string, findings []Finding) string {
	lines := []string{fmt.Sprintf("Talaria %s on %s/%s, %s", version, runtime.GOOS, runtime.GOARCH, time.Now().UTC().Format(time.RFC3339)), "", "Checks"}
	for _, finding := range findings {
		if !finding.Shareable {
			finding.Detail = "(details left out)"
		}
		finding.Log, finding.Remedy = nil, ""
		lines = append(lines, finding.String())
	}
	if d.Agent == nil {
		return strings.Join(lines, "\n") + "\n"
	}
	described, _ := d.Models.Describe("") // The checks say what is wrong with it.
	lines = append(lines, "", "Settings", "model: "+described.Name, "terminal.backend: "+d.Config.Terminal.Backend)
	if d.Stack != nil { // At home the variables are the whole shell's.
		names := strings.Join(slices.Sorted(maps.Keys(d.Config.Env)), " ")
		lines = slices.Concat(lines, []string{"variables that are set: " + names, "", "Stack"}, d.Stack.Describe(ctx))
	}
	return private.ReplaceAllString(d.Redact(strings.Join(lines, "\n")), "[hidden]") + "\n"
}
