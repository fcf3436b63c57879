package acp

import (
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

func TestServersWhoseNamesSimplifyAlikeAreAllKept(t *testing.T) {
	var offered []sdk.McpServer
	for _, title := range []string{"My Notes", "my-notes", "天気", "地図"} {
		offered = append(offered, sdk.McpServer{Stdio: &sdk.McpServerStdio{Name: title, Command: title}})
	}
	if got := Servers(offered); len(got) != len(offered) || got["my_notes"].Command != "My Notes" {
		t.Errorf("got %+v", got)
	}
}
