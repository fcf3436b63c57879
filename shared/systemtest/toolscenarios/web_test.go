package toolscenarios

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestALongPageIsReadOnByTheIDThatItsStartGives(t *testing.T) {
	site := newStandIn(t, "", map[string]string{"GET /": "<p>" + strings.Repeat("word ", 4000) + "The last words."})
	w := newWorld(t, allowLoopback, nil)
	start := w.Ask(fmt.Sprintf(`do web_extract {"urls":[%q]}`, site.URL))
	way := regexp.MustCompile(`read_result: id (\w+), offset (\d+)\.`).FindStringSubmatch(start)
	if way == nil {
		t.Fatalf("no way to read on in %q", start[max(0, len(start)-300):])
	}
	lacks(t, start, "The last words.")
	contains(t, w.Ask(fmt.Sprintf(`do read_result {"id":%q,"offset":%s}`, way[1], way[2])), "The last words.")
}
