package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
)

// Folder is a workspace's files on this machine. This process can read the agent's secrets,
// so every path is opened beneath a granted folder, whatever links a command has left there.
type Folder struct {
	Root, Home string
	// Granted are the folders besides Home. Hidden is refused even where it is inside one.
	Granted []string
	Hidden  string
	// SeesProcesses is for the host's own commands, since command lines say what others are doing.
	SeesProcesses bool
}

// Folder returns the files of a place.
func (o Options) Folder(place sandbox.Place) Folder {
	f := Folder{Home: filepath.Join(o.Workspaces, place.Slug()), Granted: place.Workdirs, Hidden: o.Hidden}
	f.SeesProcesses = o.ForHost && place.Slug() == conversation.OwnerPerson
	if f.Root = f.Home; len(place.Workdirs) > 0 {
		f.Root = place.Workdirs[0]
	}
	return f
}

func (f Folder) paths() sandbox.Traits { return sandbox.Traits{Root: f.Root, Home: f.Home} }

// Prepare creates the folders that a command expects.
func (f Folder) Prepare() error {
	if err := os.MkdirAll(f.paths().Abs(sandbox.TempDir), 0o700); err != nil {
		return fmt.Errorf("create the workspace: %w", err)
	}
	return nil
}

// resolved follows the links in as much of a path as exists, and one that dangles too.
func resolved(name string) string {
	const maxLinks = 40
	for range maxLinks {
		if real, err := filepath.EvalSymlinks(name); err == nil || name == filepath.Dir(name) {
			return real
		}
		name = filepath.Join(resolved(filepath.Dir(name)), filepath.Base(name))
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if name = filepath.Join(filepath.Dir(name), target); filepath.IsAbs(target) {
			name = target
		}
		if _, err := os.Stat(name); errors.Is(err, syscall.ELOOP) {
			break
		}
	}
	return name
}

func (f Folder) grants(real string) bool {
	return slices.ContainsFunc(f.Granted, func(dir string) bool { _, holds := sandbox.Within(resolved(dir), real); return holds })
}

// ShowsHidden reports whether a granted folder holds the hidden one.
func (f Folder) ShowsHidden() bool { return f.Hidden != "" && f.grants(resolved(f.Hidden)) }

func (f Folder) hides(real string) bool {
	_, hidden := sandbox.Within(resolved(f.Hidden), real)
	_, own := sandbox.Within(resolved(f.Home), real)
	return f.Hidden != "" && hidden && !own
}

// open returns the granted folder that holds a path, and the path within it.
func (f Folder) open(name string) (*os.Root, string, error) {
	if err := f.Prepare(); err != nil {
		return nil, "", err
	}
	real := resolved(f.paths().Abs(name))
	for _, dir := range append([]string{f.Home}, f.Granted...) {
		dir = resolved(dir)
		if _, ok := sandbox.Within(dir, real); !ok || f.hides(real) {
			continue
		}
		relative, _ := sandbox.Within(dir, real)
		root, err := os.OpenRoot(dir)
		return root, relative, err
	}
	return nil, "", fmt.Errorf("%s is %w, %s", name, sandbox.ErrOutside, f.Root)
}

// List implements sandbox.Files.
func (f Folder) List(ctx context.Context, dir string) ([]sandbox.Info, error) {
	root, start, err := f.open(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var infos []sandbox.Info
	hidden, shown := resolved(f.Hidden), f.paths().Abs(dir)
	err = fs.WalkDir(root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == start:
			return fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
		case err != nil: // It cannot be read, or has just gone.
			return ctx.Err()
		case entry.IsDir() && name != start && (slices.Contains(sandbox.SkippedFolders(), entry.Name()) || filepath.Join(root.Name(), name) == hidden):
			return fs.SkipDir
		case len(infos) == sandbox.MaxListed:
			return sandbox.ErrTooMany
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			relative, _ := filepath.Rel(start, name) // The walk stays below start.
			infos = append(infos, sandbox.Info{
				Path: f.paths().Short(filepath.Join(shown, relative)), Size: info.Size(), Stamp: fmt.Sprint(info.ModTime().UnixNano(), info.Size(), info.Mode()),
			})
		}
		return ctx.Err()
	})
	return infos, err
}

// Read implements sandbox.Files.
func (f Folder) Read(_ context.Context, paths ...string) ([]sandbox.File, error) {
	var files []sandbox.File
	room := int64(sandbox.MaxFileBytes)
	for _, name := range paths {
		file, err := f.read(name, room)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files, room = append(files, file), room-int64(len(file.Data))
	}
	return files, nil
}

func (f Folder) read(name string, room int64) (sandbox.File, error) {
	file, info, err := f.openFile(name, os.O_RDONLY)
	if err != nil {
		return sandbox.File{}, err
	}
	defer file.Close()
	if info.Size() > room {
		return sandbox.File{}, fmt.Errorf("%s is %w", name, sandbox.ErrTooLarge)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, room))
	return sandbox.File{Path: name, Data: data.Bytes(), Executable: info.Mode()&0o100 != 0, Mode: info.Mode().Perm()}, err
}

func (f Folder) openFile(name string, flags int) (*os.File, fs.FileInfo, error) {
	root, relative, err := f.open(name)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	if flags&os.O_CREATE != 0 {
		if err := root.MkdirAll(filepath.Dir(relative), 0o755); err != nil {
			return nil, nil, err
		}
	}
	// Opening a named pipe would otherwise wait for ever.
	file, err := root.OpenFile(relative, flags|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		return nil, nil, err
	}
	// A running command may have swapped in a link since the path was checked. Linux says what was really opened.
	if opened, err := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd())); err == nil && f.hides(opened) {
		return nil, nil, errors.Join(fmt.Errorf("%s is %w", name, sandbox.ErrOutside), file.Close())
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, info, nil
}

// Write implements sandbox.Files.
func (f Folder) Write(_ context.Context, files ...sandbox.File) error {
	for _, file := range files {
		change := f.write
		if file.Remove {
			change = f.remove
		}
		if err := change(file); err != nil {
			return err
		}
	}
	return nil
}

func (f Folder) write(content sandbox.File) error {
	file, info, err := f.openFile(content.Path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	if content.Mode != 0 && content.Mode != info.Mode().Perm() { // First, so that a private file is never open to others.
		err = file.Chmod(content.Mode)
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = file.Write(content.Data)
	}
	if err == nil && content.Executable && content.Mode == 0 {
		err = file.Chmod(info.Mode() | 0o111)
	}
	return errors.Join(err, file.Close())
}

// remove takes away a link itself, not what it leads to.
func (f Folder) remove(file sandbox.File) error {
	name := f.paths().Abs(file.Path)
	root, dir, err := f.open(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Remove(filepath.Join(dir, filepath.Base(name))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
