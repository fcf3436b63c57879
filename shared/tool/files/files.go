// Package files holds the tools that read, write, patch and search a workspace's files.
package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"talaria/shared/base/clip"
	"talaria/shared/base/document"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const (
	toolset      = "file"
	maxLines     = 2000
	maxReadBytes = 80_000
	maxLineBytes = 4000
)

// Files is what the tools share.
type Files struct {
	Open func(conversation.Scene) sandbox.Workspace
	Gate *approval.Gate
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

type readArguments struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitempty"`
}

func (f Files) read() tool.Tool {
	return tool.New(tool.Tool{
		Name: "read_file", Toolset: toolset, Repeatable: true, Parallel: true, Paths: pathOf,
		Description: "Read a text, PDF or Office file as numbered lines, or look at an image.",
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			in, _ := tool.Arguments[readArguments](call.Arguments) // Run reports bad arguments.
			return f.ask(ctx, call, "read", []string{in.Path}, nil)
		},
	}, func(ctx context.Context, call tool.Call, in readArguments) (tool.Result, error) {
		data, err := sandbox.ReadFile(ctx, f.Open(call.Scene), in.Path)
		if err != nil {
			return tool.Result{}, err
		}
		text, err := document.Text(ctx, data)
		if errors.Is(err, document.ErrNotDocument) {
			kind := http.DetectContentType(data)
			if strings.HasPrefix(kind, "image/") && !utf8.Valid(data) {
				return tool.Result{Text: "The image follows.", Images: []model.Image{{MediaType: kind, Data: data}}}, nil
			}
			if text, err = plainText(data); err != nil {
				err = fmt.Errorf("%s holds %d bytes of %s, %w", in.Path, len(data), kind, err)
			}
		}
		if err != nil {
			return tool.Result{}, err
		}
		return numbered(text, in)
	})
}

var errBinary = errors.New("which is not text; use the terminal on it")

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

func plainText(data []byte) (string, error) {
	if !isUTF16(data) && bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 {
		return "", errBinary
	}
	return config.DecodeText(data), nil
}

func numbered(text string, in readArguments) (tool.Result, error) {
	first, limit := max(in.Offset, 1), maxLines
	if in.Limit > 0 {
		limit = min(in.Limit, maxLines)
	}
	var content strings.Builder
	total, next := 0, 0
	for line := range strings.Lines(text) {
		switch total++; {
		case total < first || next > 0:
		case total-first == limit || content.Len() > maxReadBytes:
			next = total
		default:
			fmt.Fprintf(&content, "%d|%s\n", total, shortened(line, maxLineBytes))
		}
	}
	if first > max(total, 1) {
		return tool.Result{}, fmt.Errorf("%s has only %d lines", in.Path, total)
	}
	return tool.JSON(struct {
		Content string `json:"content"`
		Total   int    `json:"total_lines"`
		Next    int    `json:"next_offset,omitempty"`
	}{content.String(), total, next})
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
