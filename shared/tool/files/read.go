package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"talaria/shared/base/charset"
	"talaria/shared/base/document"
	"talaria/shared/model"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const (
	maxLines     = 2000
	maxReadBytes = 80_000
	maxLineBytes = 4000
)

type readArguments struct {
	Path     string `json:"path"`
	Offset   int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit    int    `json:"limit,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Pages is offered by the text of a PDF that calls for it.
	Pages string `json:"pages,omitempty" alias:"true"`
}

func (f Files) read() tool.Tool {
	return tool.New(tool.Tool{
		Name: "read_file", Toolset: toolset, Repeatable: true, Parallel: true, Paths: pathOf, Timeout: document.Timeout,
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
		return f.show(ctx, data, in)
	})
}

// excerpt is some lines of a file.
type excerpt struct {
	Content  string `json:"content"`
	Total    int    `json:"total_lines"`
	Next     int    `json:"next_offset,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	Note     string `json:"note,omitempty"`
}

func (f Files) show(ctx context.Context, data []byte, in readArguments) (tool.Result, error) {
	read, err := f.Documents.Read(ctx, data, in.Pages)
	if errors.Is(err, document.ErrNotDocument) {
		return showPlain(data, in)
	} else if err != nil {
		return tool.Result{}, err
	}
	result, err := excerpt{}.of(read.Text, in)
	for i, scan := range read.Scans {
		if strings.Contains(result.Text, document.ScanNote(i)) { // Its page may lie outside the excerpt.
			result.Images = append(result.Images, model.Image{MediaType: "image/jpeg", Data: scan})
		}
	}
	return result, err
}

func showPlain(data []byte, in readArguments) (tool.Result, error) {
	kind := http.DetectContentType(data)
	if strings.HasPrefix(kind, "image/") && !utf8.Valid(data) {
		return tool.Result{Text: "The image follows.", Images: []model.Image{{MediaType: kind, Data: data}}}, nil
	}
	form, err := encodingOf(data, in.Encoding)
	if errors.Is(err, errBinary) {
		err = fmt.Errorf("%s holds %d bytes of %s, which %w; use the terminal on it", in.Path, len(data), kind, err)
	}
	if err != nil {
		return tool.Result{}, err
	}
	var shown excerpt
	if form.Name != "utf-8" {
		shown.Encoding = cmp.Or(form.Name, "unknown")
	}
	if in.Encoding == "" && !strings.HasPrefix(form.Name, "utf-") {
		shown.Note = "The file is not UTF-8, and does not state its encoding. If any letters look wrong for the language, read again with another encoding: " +
			"windows-1250 (Central European), windows-1251, windows-1252, shift_jis, gb18030, big5 or euc-kr."
	}
	return shown.of(charset.PlainNewlines(form.Decode(data)), in)
}

func (e excerpt) of(text string, in readArguments) (tool.Result, error) {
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
	e.Content, e.Total, e.Next = content.String(), total, next
	return tool.JSON(e)
}
