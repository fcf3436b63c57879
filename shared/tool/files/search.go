package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"talaria/shared/base/charset"
	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/tool"
)

const (
	maxSearchedFile = 10 << 20
	maxFound        = 10_000
)

type searchArguments struct {
	Pattern string `json:"pattern"`
	Target  string `json:"target,omitempty" enum:"content,files"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"file_glob,omitempty"`
	Mode    string `json:"output_mode,omitempty" enum:"content,files_only,count"`
	Context int    `json:"context,omitempty"`
	Limit   int    `json:"limit,omitempty"`
	Offset  int    `json:"offset,omitempty"`
}

type searchResult struct {
	Matches []string `json:"matches"`
	Total   int      `json:"total_count"`
	Note    string   `json:"note,omitempty"`
}

func (f Files) search() tool.Tool {
	return tool.New(tool.Tool{
		Name: "search_files", Toolset: toolset, Repeatable: true, Parallel: true, Paths: pathOf,
		Description: "Search contents by regular expression, or with target files, names by glob.",
	}, func(ctx context.Context, call tool.Call, in searchArguments) (tool.Result, error) {
		workspace := f.Open(call.Scene)
		var result searchResult
		infos, err := in.candidates(ctx, workspace)
		if errors.Is(err, sandbox.ErrTooMany) {
			result.Note = fmt.Sprintf("Only the first %d files were looked at; give a path. ", sandbox.MaxListed)
		} else if err != nil {
			return tool.Result{}, err
		}
		if in.Target == "files" {
			for _, info := range infos {
				result.Matches = append(result.Matches, info.Path)
			}
		} else if err := in.searchContents(ctx, workspace, infos, &result); err != nil {
			return tool.Result{}, err
		}
		result.Total = len(result.Matches)
		rest := result.Matches[min(max(in.Offset, 0), result.Total):]
		result.Matches = append([]string{}, rest[:min(cmp.Or(max(in.Limit, 0), 50), len(rest))]...)
		return tool.JSON(result)
	})
}

func (in searchArguments) candidates(ctx context.Context, workspace sandbox.Workspace) ([]sandbox.Info, error) {
	glob := cmp.Or(in.Glob, "*")
	if in.Target == "files" {
		if glob = in.Pattern; !strings.ContainsAny(glob, "*?[{") {
			glob = "*" + glob + "*"
		}
	}
	matcher, err := compileGlob(glob)
	if err != nil {
		return nil, fmt.Errorf("%q is not a glob: %w", glob, err)
	}
	infos, err := workspace.List(ctx, cmp.Or(in.Path, "."))
	slices.SortFunc(infos, func(a, b sandbox.Info) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(infos, func(info sandbox.Info) bool { return !matcher.MatchString(info.Path) }), err
}

var braces = regexp.MustCompile(`^(.*)\{([^{}]*)\}(.*)$`)

// compileGlob matches the end of a path, from the start of any of its parts. It allows one {a,b}.
func compileGlob(glob string) (*regexp.Regexp, error) {
	globs := []string{path.Clean(glob)}
	if parts := braces.FindStringSubmatch(globs[0]); parts != nil {
		globs = nil
		for choice := range strings.SplitSeq(parts[2], ",") {
			globs = append(globs, parts[1]+choice+parts[3])
		}
	}
	for i := range globs {
		var err error
		if globs[i], err = pattern.Regexp(globs[i], pattern.Filenames|pattern.GlobLeadingDot); err != nil {
			return nil, err
		}
	}
	return regexp.Compile(`(?i)(^|/)(` + strings.Join(globs, "|") + `)$`)
}

func (in searchArguments) searchContents(ctx context.Context, workspace sandbox.Workspace, infos []sandbox.Info, result *searchResult) error {
	matcher, err := regexp.Compile(in.Pattern)
	if err != nil {
		return fmt.Errorf("the pattern is not an RE2 regular expression: %w", err)
	}
	var names []string
	room := int64(sandbox.MaxFileBytes * 9 / 10)
	for _, info := range infos {
		if info.Size <= min(room, maxSearchedFile) && len(approval.CheckFiles([]string{info.Path}, nil).Dangers) == 0 {
			names, room = append(names, info.Path), room-info.Size
		}
	}
	if skipped := len(infos) - len(names); skipped > 0 {
		result.Note += fmt.Sprintf("%d files were too large or hold credentials; grep can search them. ", skipped)
	}
	files, err := workspace.Read(ctx, names...)
	for _, file := range files {
		if len(result.Matches) >= maxFound {
			result.Note += "The search stopped early; narrow it."
			break
		}
		if form, err := encodingOf(file.Data, ""); err == nil {
			result.Matches = append(result.Matches, in.matches(file.Path, charset.PlainNewlines(form.Decode(file.Data)), matcher)...)
		}
	}
	return err
}

func (in searchArguments) matches(name, text string, matcher *regexp.Regexp) []string {
	lines, around := strings.Split(strings.TrimSuffix(text, "\n"), "\n"), min(max(in.Context, 0), 20)
	var found []string
	count := 0
	for i, line := range lines {
		if !matcher.MatchString(line) {
			continue
		}
		if count++; count > maxFound {
			continue
		}
		var shown []string
		for j := max(i-around, 0); j < min(i+around+1, len(lines)); j++ {
			shown = append(shown, fmt.Sprintf("%s:%d:%s", name, j+1, shortened(lines[j], 500)))
		}
		found = append(found, strings.Join(shown, "\n"))
	}
	switch {
	case count > 0 && in.Mode == "files_only":
		return []string{name}
	case count > 0 && in.Mode == "count":
		return []string{fmt.Sprintf("%s:%d", name, count)}
	default:
		return found
	}
}
