package terminal

import (
	"context"
	_ "embed" // For the helpers.
	"errors"
	"fmt"
	"time"

	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const codeTimeout = 5 * time.Minute

//go:embed helpers.py
var helpers string

type codeArguments struct {
	Code string `json:"code"`
}

func (s Shell) executeCode() tool.Tool {
	return tool.New(tool.Tool{
		Name: "execute_code", Toolset: "code_execution", Timeout: codeTimeout + time.Minute,
		Description: "Run Python in your workspace and get what it prints. `from talaria_tools import` terminal, " +
			"read_file, write_file, patch, search_files (like the tools, returning dicts) or fetch(url) (returns text).",
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			in, err := tool.Arguments[codeArguments](call.Arguments)
			switch {
			case err != nil:
				return nil, err
			case in.Code == "":
				return nil, errors.New(`the argument "code" is required`)
			case len(in.Code) > sandbox.MaxScriptBytes:
				return nil, fmt.Errorf("a script may have %d bytes; put the rest in a file", sandbox.MaxScriptBytes)
			}
			return s.ask(ctx, call.Scene, in.Code, approval.CheckPython(in.Code))
		},
	}, func(ctx context.Context, call tool.Call, in codeArguments) (tool.Result, error) {
		command := sandbox.Command{Script: "exec python3 -c " + sandbox.Quote(helpers), Input: []byte(in.Code), Timeout: codeTimeout}
		return s.run(ctx, call.Scene, command, in.Code, approval.CheckPython(in.Code))
	})
}
