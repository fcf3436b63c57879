package tool

import "testing"

func TestAProgressLineSaysWhatIsBeingDone(t *testing.T) {
	for _, tc := range [][3]string{
		{"web_extract", `{"urls":["https://a.test/tides"]}`, "🔧 Reading `https://a.test/tides`"},
		{"skill_manage", `{"action":"patch","name":"tea"}`, "🔧 Saving the skill `tea`"},
		{"terminal", "{\"command\":\"echo `id`\\nls\"}", "🔧 Running `echo 'id' ls`"},
		{"delegate_task", `{"tasks":[{"goal":"compare"}]}`, "🔧 Handing over `compare`"},
		{"mcp__docs__find", `{"a":1,"topic":"tides"}`, "🔧 `mcp__docs__find` `tides`"},
		{"tool_call", `{"calls":[{"name":"a"},{"name":"b"}]}`, "🔧 Using `a, b`"},
		{"read_file", `{"path":`, "🔧 Reading"},
	} {
		if got := Activity(tc[0], tc[1], false); got != tc[2] {
			t.Errorf("Activity(%s, %s) = %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}
