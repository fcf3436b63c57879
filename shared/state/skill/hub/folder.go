package hub

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"talaria/shared/state/skill"
)

// clutter is what tools leave in a tree, which is neither a skill nor part of one.
func clutter(name string) bool {
	return strings.HasPrefix(name, "._") || slices.Contains([]string{
		".git", ".hub", ".archive", ".venv", "venv", "node_modules", "site-packages", "__pycache__", "__MACOSX",
		".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store", ".curator_backups",
	}, name)
}

func mainFile(dir string) string {
	entries, _ := os.ReadDir(dir) // The walk reports a folder that cannot be read.
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), skill.MainFile) && !entry.IsDir() {
			return entry.Name()
		}
	}
	return ""
}

// folder is a tree of skills on this machine.
type folder string

func (f folder) each(visit func(Found) error) error {
	return walkFolder(string(f), map[string]bool{}, visit)
}

// walkFolder follows links to folders, each once.
func walkFolder(dir string, seen map[string]bool, visit func(Found) error) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || seen[resolved] {
		return err
	}
	seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return visit(Found{Path: dir, Problem: err})
	}
	isSkill := mainFile(dir) != ""
	if isSkill {
		if err := visit(readSkill(dir)); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		below := filepath.Join(dir, entry.Name())
		info, err := os.Stat(below)
		if err != nil || !info.IsDir() || clutter(entry.Name()) || isSkill && (skill.SupportFolder(entry.Name()) || !entry.IsDir()) {
			continue
		}
		if err := walkFolder(below, seen, visit); err != nil {
			return err
		}
	}
	return nil
}

// readSkill takes one skill's files. It reads through an os.Root, so a link cannot lead out of the skill.
func readSkill(dir string) Found {
	found := Found{Path: dir, Files: skill.Files{}}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Found{Path: dir, Problem: err}
	}
	defer root.Close()
	total := int64(0)
	found.Problem = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (clutter(entry.Name()) || !skill.SupportFolder(top) && mainFile(filepath.Join(dir, name)) != ""):
			return fs.SkipDir
		case entry.IsDir() || clutter(entry.Name()):
			return nil
		}
		info, err := root.Stat(name)
		if err != nil {
			return fmt.Errorf("%s line 1: it is a link that is broken or leads out of the skill", name)
		}
		if total += info.Size(); total > skill.MaxTotalBytes || len(found.Files) > skill.MaxFiles {
			return fmt.Errorf("%s: a skill may have %d files and %d MB", name, skill.MaxFiles, skill.MaxTotalBytes>>20)
		}
		if info.Mode().IsRegular() {
			found.Files[canonical(name)], err = root.ReadFile(name)
		}
		return err
	})
	return found
}

func canonical(name string) string {
	if strings.EqualFold(name, skill.MainFile) {
		return skill.MainFile
	}
	return name
}
