package toolscenarios

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

func offered(request modeltest.Request, name string) bool {
	return slices.ContainsFunc(request.Tools, func(spec model.ToolSpec) bool { return spec.Name == name })
}

func TestFirstRequestIsSmallAndHasTheEverydayTools(t *testing.T) {
	w := newWorld(t, "", nil)
	w.Ask("Hello")
	first := w.Model.Requests()[0]
	t.Logf("the first request has %d bytes", len(first.Body))
	if len(first.Body) > 15_000 {
		t.Errorf("the first request has %d bytes, want at most 15,000", len(first.Body))
	}
	for _, name := range []string{
		"terminal", "read_file", "write_file", "patch", "search_files", "web_search", "web_extract", "memory",
		"skills_list", "skill_view", "skill_manage", "session_search", "cronjob", "todo", "tool_search", "tool_call",
	} {
		if !offered(first, name) {
			t.Errorf("%s cannot be called directly", name)
		}
	}
	contains(t, first.System, "browser_navigate")
}

func TestLoadingAToolLeavesThePrefixAlone(t *testing.T) {
	w := newWorld(t, "", nil)
	contains(t, w.Ask(`do tool_search {"queries":["look at photos"],"limit":1}`), `"vision_analyze"`)
	contains(t, w.Ask(`do tool_describe {"names":["vision_analyze","nothing"]}`), `"image_url"`, `no tool \"nothing\"`)
	requests := w.Model.Requests()
	first, last := requests[0], requests[len(requests)-1]
	if diff := cmp.Diff(first.Tools, last.Tools); diff != "" || first.System != last.System || offered(last, "vision_analyze") {
		t.Errorf("the prefix changed, or lists an on-demand tool:\n%s", diff)
	}
}

func TestToolCallRefusesWhatCannotRun(t *testing.T) {
	w := newWorld(t, "agent: {disabled_toolsets: [vision]}", nil)
	for order, want := range map[string]string{
		`do tool_call {}`:                  "1 to 10 calls",
		through("tool_call", `{}`):         "cannot call itself",
		through("vision_analyze", `{}`):    "no tool named",
		through("ha_get_state", `{}`):      "no tool named",
		through("browser_navigate", `{}`):  `\"url\" is required`,
		through("browser_snapshot", `"7"`): "see the tool's schema",
	} {
		contains(t, w.Ask(order), want)
	}
}

func TestAChannelsToolsetsBindItsTurnsAndTheirSubagents(t *testing.T) {
	w := newWorld(t, "platform_toolsets: {"+agenttest.PlatformName+": [search, delegation]}", nil)
	contains(t, w.Ask(`do terminal {"command":"true"}`), "no tool named")
	w.Ask(`do delegate_task {"goal":"Say hello"}`)
	children := 0
	for _, request := range w.Model.Requests() {
		if !offered(request, "delegate_task") {
			children++
		}
		if !offered(request, "web_search") || offered(request, "web_extract") || offered(request, "terminal") || offered(request, "tool_call") {
			t.Errorf("request %d offers %d tools, want only the channel's", request.Number, len(request.Tools))
		}
	}
	if children != 1 {
		t.Errorf("%d requests were a subagent's, want 1", children)
	}
}
