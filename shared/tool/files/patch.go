package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

type patchArguments struct {
	Path  string  `json:"path,omitempty"`
	Old   string  `json:"old_string,omitempty"`
	New   *string `json:"new_string,omitempty"`
	All   bool    `json:"replace_all,omitempty"`
	Patch string  `json:"patch,omitempty" jsonschema:"instead, a V4A patch of several files"`
	// Encoding is offered by the error that calls for it.
	Encoding string `json:"encoding,omitempty" alias:"true"`
}

// change is what a patch does to one file.
type change struct {
	path, moveTo     string
	creates, removes bool
	edit             func(string) (string, error)
}

func (in patchArguments) changes() ([]change, error) {
	if in.Patch != "" {
		return parseV4A(in.Patch)
	}
	if in.Path == "" || in.New == nil {
		return nil, errors.New("give path, old_string and new_string, or else patch")
	}
	return []change{{path: in.Path, edit: func(text string) (string, error) { return replace(text, in.Old, *in.New, in.All) }}}, nil
}

func pathsOf(changes []change) (names []string) {
	for _, c := range changes {
		names = append(names, c.path, cmp.Or(c.moveTo, c.path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f Files) patch() tool.Tool {
	return tool.New(tool.Tool{
		Name: "patch", Toolset: toolset,
		Description: "Replace old_string, which must be unique in the file, with new_string.",
		Ask: func(ctx context.Context, call tool.Call) (*conversation.Question, error) {
			// Run reports bad arguments.
			in, _ := tool.Arguments[patchArguments](call.Arguments)
			changes, _ := in.changes()
			return f.ask(ctx, call, "patch", nil, pathsOf(changes))
		},
	}, func(ctx context.Context, call tool.Call, in patchArguments) (tool.Result, error) {
		changes, err := in.changes()
		if err != nil {
			return tool.Result{}, err
		}
		differences, err := apply(ctx, f.Open(call.Scene), changes, in.Encoding)
		if err != nil {
			return tool.Result{}, err
		}
		return tool.JSON(struct {
			Success bool   `json:"success"`
			Diff    string `json:"diff"`
		}{true, shortened(differences, 10_000)})
	})
}

// apply writes nothing unless every change fits.
func apply(ctx context.Context, workspace sandbox.Workspace, changes []change, encoding string) (differences string, err error) {
	short := workspace.Traits().Short
	found, err := workspace.Read(ctx, pathsOf(changes)...)
	if err != nil {
		return "", err
	}
	files := map[string]sandbox.File{}
	for _, file := range found {
		files[short(file.Path)] = file
	}
	exists := func(name string) bool { file, ok := files[short(name)]; return ok && !file.Remove }
	for _, c := range changes {
		target := cmp.Or(c.moveTo, c.path)
		switch {
		case !c.creates && !exists(c.path):
			return "", fmt.Errorf("%s does not exist; nothing was changed", c.path)
		case (c.creates || short(target) != short(c.path)) && exists(target):
			return "", fmt.Errorf("%s exists already; nothing was changed", target)
		}
		file := files[short(c.path)]
		files[short(c.path)] = sandbox.File{Path: c.path, Remove: true}
		if c.removes {
			differences += "removed " + c.path + "\n"
			continue
		}
		before, after, data, err := editText(file.Data, encoding, c.edit)
		if err != nil {
			return "", fmt.Errorf("nothing was changed, because of %s: %w", c.path, err)
		}
		files[short(target)] = sandbox.File{Path: target, Data: data, Executable: file.Executable}
		differences += string(diff.Diff(c.path, []byte(before), target, []byte(after)))
	}
	// Removals come last, so that a move that fails halfway loses nothing.
	return differences, workspace.Write(ctx, slices.SortedFunc(maps.Values(files), func(a, b sandbox.File) int { return len(b.Data) - len(a.Data) })...)
}
