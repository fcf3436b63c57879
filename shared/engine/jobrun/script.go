package jobrun

import (
	"context"
	"errors"
	"fmt"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/terminal"
)

// Scripts runs the commands that jobs watch, under the rules of the terminal tool.
type Scripts struct {
	Shell            terminal.Shell
	Open             func(conversation.Scene) sandbox.Workspace
	DisabledToolsets []string
}

// Run runs a watch's script, and returns its output.
func (s Scripts) Run(ctx context.Context, scene conversation.Scene, script string) (string, error) {
	if (tool.Tool{Name: "terminal", Toolset: "terminal"}).In(s.DisabledToolsets) {
		return "", errors.New("scripts need the terminal toolset, which agent.disabled_toolsets turns off")
	}
	if err := s.Shell.Refuse(scene, script); err != nil {
		return "", err
	}
	outcome, err := s.Open(scene).Run(ctx, sandbox.Command{Script: script})
	if err == nil && outcome.ExitCode != 0 {
		err = fmt.Errorf("the script ended with code %d: %s", outcome.ExitCode, conversation.Title(outcome.Problem+" "+outcome.Output))
	}
	return outcome.Output, err
}
