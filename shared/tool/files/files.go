// Package files holds the tools that read, write, patch and search a workspace's files.
package files

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	"talaria/shared/base/clip"
	"talaria/shared/base/document"
	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const toolset = "file"

// Files is what the tools share.
type Files struct {
	Open      func(conversation.Scene) sandbox.Workspace
	Gate      *approval.Gate
	Documents document.Reader
}

// Tools returns the four tools.
func (f Files) Tools() []tool.Tool { return []tool.Tool{f.read(), f.write(), f.patch(), f.search()} }

func pathOf(arguments json.RawMessage) []string {
	in, _ := tool.Arguments[struct { // Run reports bad arguments.
		Path string `json:"path"`
	}](arguments)
	// The home is often the root, so a path in it may overlap any other.
	if strings.HasPrefix(in.Path, "~") {
		return []string{"."}
	}
	return []string{in.Path}
}

// ask keeps these tools from being a way round the approval that a command would need.
func (f Files) ask(ctx context.Context, call tool.Call, verb string, reads, writes []string) (*conversation.Question, error) {
	text := verb + " " + strings.Join(append(reads, writes...), " ")
	return f.Gate.AskCommand(ctx, call.Scene, approval.Command{Text: text, Findings: approval.CheckFiles(reads, writes)})
}

func shortened(line string, limit int) string {
	return clip.Bytes(strings.TrimRight(line, "\r\n"), limit)
}

type writeArguments struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (f Files) write() tool.Tool {
	return tool.New(tool.Tool{
		Name: "write_file", Toolset: toolset,
		Description: "Create or replace a file, and any missing folders.",
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			in, _ := tool.Arguments[writeArguments](call.Arguments) // Run reports bad arguments.
			return f.ask(ctx, call, "write", nil, []string{in.Path})
		},
	}, func(ctx context.Context, call tool.Call, in writeArguments) (tool.Result, error) {
		file := sandbox.File{Path: in.Path, Data: []byte(in.Content)}
		if err := f.Open(call.Scene).Write(ctx, file); err != nil {
			return tool.Result{}, err
		}
		warning := ""
		if path.Ext(in.Path) == ".json" && !json.Valid(file.Data) {
			warning = "This is not valid JSON."
		}
		return tool.JSON(struct {
			Bytes   int    `json:"bytes_written"`
			Warning string `json:"warning,omitempty"`
		}{len(file.Data), warning})
	})
}
