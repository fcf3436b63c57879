package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
)

// runtimeFailure matches what Lambda itself says of an invocation that died.
var runtimeFailure = regexp.MustCompile(`Runtime\.[A-Z]\w{1,30}|Task timed out|Status: timeout`)

// describe gives the facts of a bug report. Of the last hour's logs it counts only the fixed phrases, never the values beside them.
func (d *Deployment) describe(ctx context.Context) []string {
	facts := []string{"region: " + d.Target.AWS.Region}
	parameters, err := d.Target.Parameters(ctx)
	if err != nil {
		facts = append(facts, "its parameters cannot be read")
	}
	delete(parameters, "AlarmEmail")
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		facts = append(facts, name+": "+parameters[name])
	}
	for _, function := range Functions() {
		lines, err := d.Logs(ctx, []string{function}, time.Now().Add(-time.Hour))
		if err != nil {
			facts = append(facts, function+": its log cannot be read, or is too long")
		}
		counts := map[string]int{}
		for _, line := range lines {
			var entry struct{ Level, Msg string }
			// A command can write anything to the sandbox's log.
			if function != "sandbox" && json.Unmarshal([]byte(line.Message), &entry) == nil && (entry.Level == "WARN" || entry.Level == "ERROR") {
				counts[entry.Level+" "+entry.Msg]++
			} else if failure := runtimeFailure.FindString(line.Message); failure != "" {
				counts[failure]++
			}
		}
		for _, phrase := range slices.Sorted(maps.Keys(counts)) {
			facts = append(facts, fmt.Sprintf("%s logged %d times in the last hour: %s", function, counts[phrase], phrase))
		}
	}
	return facts
}
