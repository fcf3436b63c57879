package sandboxscenarios

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"talaria/shared/systemtest/agenttest"
)

func TestReadingPagesThroughAnyText(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	for _, saved := range []string{"é\nb\nc", "\ufeffé\r\nb\r\nc\r\n", "\xff\xfe\xe9\x00\n\x00b\x00\n\x00c\x00", "\xe9\nb\nc\n"} {
		w.put("f", saved)
		w.say(`!read_file {"path":"f","limit":"2"}`, `{"content":"1|é\n2|b\n","total_lines":3,"next_offset":3`)
		w.say(`!search_files {"pattern":"^é$"}`, `["f:1:é"]`)
	}
	w.put("blob", "\x00\x01")
	w.say(`!read_file {"path":"blob"}`, "is not text")
	w.say(`!read_file {"path":"f","offset":9}`, "only 3 lines")
	w.say(`!read_file {"path":".env"}`, asking)
}

func TestPatchKeepsAFilesForm(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	for _, tc := range []struct{ before, arguments, after string }{
		{"\ufeffa\r\nb\r\n", `"old_string":"a\nb","new_string":"a\nc"`, "\ufeffa\r\nc\r\n"},
		{"\xff\xfea\x00", `"old_string":"a","new_string":"b"`, "\xff\xfeb\x00"},
		{"\xe9 a", `"old_string":"a","new_string":""`, "\xe9 "},
		{"\tif x:\n\t\tsay(“a”)\n", `"old_string":"if x:\n  say(\"a\")","new_string":"if y:\n  stop()"`, "\tif y:\n\t\tstop()\n"},
		{"a a", `"old_string":"a","new_string":"b"`, "a a"},
		{"a a", `"old_string":"a"`, "a a"},
		{"a a", `"old_string":"a","new_string":"b","replace_all":true`, "b b"},
		{"f:\n x\ng:\n x\n", `"patch":"*** Begin Patch\n*** Update File: f\n@@ g:\n- x\n+ y\n*** End Patch"`, "f:\n x\ng:\n y\n"},
		{"a\n", `"patch":"*** Update File: f\n-a\n+b\n*** Update File: missing\n-a"`, "a\n"},
		{"a\nb\n", `"patch":"*** Update File: f\n*** Move to: moved\n a\n-b\n*** Add File: f\n+new"`, "new\n"},
	} {
		w.put("f", tc.before)
		w.Ask(`!patch {"path":"f",` + tc.arguments + "}")
		w.wantFile("f", tc.after)
	}
	w.wantFile("moved", "a\n")
}

func TestSearchFindsNamesAndContents(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	for name, content := range map[string]string{"a.go": "one\ntwo\ntwo\n", "src/b.py": "two", "node_modules/c.go": "two", ".env": "two"} {
		w.put(name, content)
	}
	for arguments, want := range map[string]string{
		`"pattern":"*.{go,py}","target":"files"`:         `["a.go","src/b.py"]`,
		`"pattern":"**/b.*","target":"files"`:            `["src/b.py"]`,
		`"pattern":"tw\\w","output_mode":"count"`:        `["a.go:2","src/b.py:1"]`,
		`"pattern":"two","limit":1,"offset":1`:           `["a.go:3:two"],"total_count":3`,
		`"pattern":"one","context":1,"file_glob":"*.go"`: `["a.go:1:one\na.go:2:two"]`,
		`"pattern":"("`: "regular expression",
	} {
		w.say("!search_files {"+arguments+"}", want)
	}
}

func TestRollbackUndoesOneTurnAtATime(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	w.say("/rollback", "nothing to roll back")
	w.say(`!write_file {"path":"notes/a","content":"first"}`, "bytes_written")
	w.say("$ echo second >notes/a\n\n$ echo new >b")
	w.say("/rollback list", "1. ", "`b`, `notes/a`", "2. ")
	w.say("/rollback 7", "Give a number")
	w.say("/rollback", "Restored: `notes/a`", "Removed: `b`")
	w.wantFile("notes/a", "first")
	w.say("/rollback", "Removed: `notes/a`")
}

func TestABackgroundProcessIsFedWatchedAndKilled(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	start := func(command string) func(string) string {
		id := regexp.MustCompile(`proc_\w+`).FindString(w.Ask(`!terminal {"background":true,"command":"` + command + `"}`))
		return func(action string) string { return `!process {"session_id":"` + id + `","action":` + action + "}" }
	}
	upper, sleeper := start("tr a-z A-Z; exit 4"), start("sleep 60")
	w.Restart()
	w.say(upper(`"submit","data":"it's quiet"`), "running")
	w.say(upper(`"close"`)+"\n"+upper(`"wait"`), "exited with code 4", `IT'S QUIET\n`)
	w.say(sleeper(`"list"`), "running: sleep 60")
	w.want(w.AskAs("ada", sleeper(`"kill"`)), "There is no process")
	w.say(sleeper(`"kill"`), "exited with code 137")
}

func TestCodeRunsWithItsHelpersAfterOneApproval(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Python")
	}
	w := newWorld(t, agenttest.Setup{})
	code := []string{
		"from hermes_tools import *", "write_file('d/a', 'one')", "patch('d/a', 'one', 'two')", "terminal('cp d/a d/b')",
		"print(terminal('cat d/b')['output'], read_file('d/a')['content'], len(search_files('tw.')['matches']), fetch('data:,fetched'))", "1 / 0",
	}
	w.say(`!execute_code {"code":"`+strings.Join(code, `\n`)+`"}`, asking)
	w.say("yes", "two two 2 fetched", "line 6", "ZeroDivisionError")
}

func TestTheseToolsDescribeThemselvesBriefly(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	names := strings.Fields("terminal process execute_code read_file write_file patch search_files clarify delegate_task")
	size := 0
	for _, tool := range w.Agent().Engine.Tools.All() {
		if slices.Contains(names, tool.Name) {
			size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
		}
	}
	if t.Log(size); size > 4000 {
		t.Errorf("they take %d bytes of each request", size)
	}
}
