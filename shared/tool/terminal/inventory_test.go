package terminal

import (
	"context"
	"strings"
	"testing"

	"talaria/shared/model"
	"talaria/shared/sandbox"
	"talaria/shared/sandbox/local"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

// distant is a workspace of which nothing is known beforehand.
type distant struct{ sandbox.Workspace }

func (distant) Traits() sandbox.Traits { return sandbox.Traits{} }

func TestTheModelIsToldOnceWhatAnUnknownSandboxHas(t *testing.T) {
	known := local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 20})(sandbox.Place{})
	run := func(workspace sandbox.Workspace, history ...conversation.Entry) string {
		shell := Shell{Open: func(conversation.Scene) sandbox.Workspace { return workspace }}
		result, err := shell.surveying(tool.Tool{Run: func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{Text: "done"}, nil }}).
			Run(t.Context(), tool.Call{History: history})
		if err != nil {
			t.Fatal(err)
		}
		return result.Text
	}
	first := run(distant{known})
	if has, _, _ := strings.Cut(first, "lacks"); !strings.HasPrefix(first, "done") || !strings.Contains(has, "xargs") {
		t.Errorf("the first result is %q", first)
	}
	if second := run(distant{known}, conversation.Entry{Message: &model.Message{Text: first}}); second != "done" {
		t.Errorf("the second result is %q", second)
	}
	if told := known.Traits().Describe(); run(known) != "done" || !strings.Contains(told, "xargs") {
		t.Errorf("a sandbox on this machine should be described in the prompt alone, which has %q", told)
	}
}
