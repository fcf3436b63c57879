package transfer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"talaria/shared/admin"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
)

func workspaceOf(a *admin.Agent, scope string) sandbox.Workspace {
	return a.Workspace(conversation.Scene{Input: conversation.Input{Profile: conversation.Profile{Kind: conversation.Direct, Scope: scope}}})
}

func workspaceDir(scope string) string { return "workspace/" + sandbox.Place{Scope: scope}.Slug() }

func (s *Source) writeWorkspace(ctx context.Context, from *admin.Agent, scope string, report *Report) error {
	workspace := workspaceOf(from, scope)
	listed, err := workspace.List(ctx, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		report.skip("some or all of the workspace of "+scope, err.Error())
	}
	for _, info := range listed {
		files, err := workspace.Read(ctx, info.Path)
		if err != nil || len(files) == 0 || !fs.ValidPath(info.Path) {
			report.skip(info.Path+" in the workspace of "+scope, "it could not be read, or is over 50 MB")
			continue
		}
		name := path.Join(workspaceDir(scope), info.Path)
		if err = s.write(name, files[0].Data); err == nil && files[0].Executable {
			err = os.Chmod(s.path(name), 0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// workspaces copies the files that the agent's workspaces lack.
func (s *Source) workspaces(ctx context.Context, to *admin.Agent, report *Report) error {
	if !s.has(recordsFile) {
		return nil
	}
	_, err := s.eachRecord(func(r record) error {
		if r.Workspace == "" || !s.has(workspaceDir(r.Workspace)) {
			return nil
		}
		workspace, folder := workspaceOf(to, r.Workspace), os.DirFS(s.path(workspaceDir(r.Workspace)))
		return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			if existing, err := workspace.Read(ctx, "./"+name); err != nil || len(existing) > 0 {
				return err
			}
			data, readErr := fs.ReadFile(folder, name)
			info, statErr := entry.Info()
			if err := errors.Join(readErr, statErr); err != nil {
				return err
			}
			report.count("workspace files", 1)
			return workspace.Write(ctx, sandbox.File{Path: "./" + name, Data: data, Executable: info.Mode()&0o100 != 0})
		})
	})
	return err
}
