package hub

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"talaria/shared/state/skill"
)

const (
	maxUnpackedBytes = 500 << 20
	maxEntries       = 100_000
)

var errNotArchive = errors.New("not an archive")

// tree is an archive's content. Nothing of it touches the disk.
type tree struct {
	files map[string][]byte
	links map[string]string
	// under is the folder to keep; "*" as its first part stands for any.
	under         string
	size, entries int64
}

func unpack(data []byte, under string) (*tree, error) {
	t := &tree{files: map[string][]byte{}, links: map[string]string{}, under: under}
	const tarMagicAt = 257
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return t, t.readZip(data)
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return t, fmt.Errorf("read the archive: %w", err)
		}
		return t, t.readTar(unzipped)
	case len(data) > tarMagicAt && bytes.HasPrefix(data[tarMagicAt:], []byte("ustar")):
		return t, t.readTar(bytes.NewReader(data))
	default:
		return t, errNotArchive
	}
}

func (t *tree) readZip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	for _, file := range archive.File {
		content, err := file.Open()
		if err == nil {
			err = errors.Join(t.add(file.Name, file.Mode(), int64(min(file.UncompressedSize64, 1<<40)), content), content.Close())
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
	}
	return nil
}

func (t *tree) readTar(from io.Reader) error {
	// Headers are not counted as files are, so the whole has a limit too.
	room := &io.LimitedReader{R: from, N: 2 * maxUnpackedBytes}
	archive := tar.NewReader(room)
	for {
		header, err := archive.Next()
		switch {
		case room.N == 0:
			err = fmt.Errorf("it unpacks to more than %d MB", maxUnpackedBytes>>20)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil, header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag == tar.TypeSymlink:
			err = t.add(header.Name, fs.ModeSymlink, 0, strings.NewReader(header.Linkname))
		default:
			err = t.add(header.Name, header.FileInfo().Mode(), header.Size, archive)
		}
		if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
	}
}

func (t *tree) add(name string, mode fs.FileMode, size int64, content io.Reader) error {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	if !fs.ValidPath(name) {
		return fmt.Errorf("%.100q leads out of it", name)
	}
	if t.size, t.entries = t.size+size, t.entries+1; t.size > maxUnpackedBytes || t.entries > maxEntries {
		return fmt.Errorf("it unpacks to more than %d MB or %d files", maxUnpackedBytes>>20, maxEntries)
	}
	if dir, rooted := strings.CutPrefix(t.under, "*"); rooted {
		_, name, _ = strings.Cut(name, "/")
		var inside bool
		if name, inside = strings.CutPrefix("/"+name, dir+"/"); !inside {
			return nil
		}
	}
	if mode.IsDir() || slices.ContainsFunc(strings.Split(name, "/"), clutter) {
		return nil
	}
	// One byte over the limit is enough for its skill to be refused.
	data, err := io.ReadAll(io.LimitReader(content, skill.MaxFileBytes+1))
	if mode&fs.ModeSymlink != 0 {
		t.links[name] = string(data)
	} else {
		t.files[name] = data
	}
	return err
}

// each visits the skills. One that fills the whole archive goes by rootName.
func (t *tree) each(rootName string) func(func(Found) error) error {
	return func(visit func(Found) error) error {
		skills := map[string]*Found{}
		names := slices.Sorted(maps.Keys(t.files))
		// Shallower first, so that a skill is known before what lies in its support folders.
		slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		for _, name := range names {
			_, inner := owner(skills, name)
			if top, _, _ := strings.Cut(inner, "/"); strings.EqualFold(path.Base(name), skill.MainFile) && !skill.SupportFolder(top) {
				skills[path.Dir(name)] = &Found{Path: path.Join(rootName, path.Dir(name)), Files: skill.Files{}}
			}
		}
		for _, name := range names {
			if found, inner := owner(skills, name); found != nil {
				found.Files[canonical(inner)] = t.files[name]
			}
		}
		t.resolveLinks(skills)
		for _, dir := range slices.Sorted(maps.Keys(skills)) {
			if err := visit(*skills[dir]); err != nil {
				return err
			}
		}
		return nil
	}
}

func (t *tree) resolveLinks(skills map[string]*Found) {
	for _, name := range slices.Sorted(maps.Keys(t.links)) {
		found, inner := owner(skills, name)
		if found == nil {
			continue
		}
		target := path.Join(path.Dir(inner), t.links[name])
		if path.IsAbs(t.links[name]) || !fs.ValidPath(target) {
			found.Problem = fmt.Errorf("%s line 1: it is a link that leads out of the skill", inner)
		} else if data, ok := found.Files[target]; ok {
			found.Files[inner] = data
		}
	}
}

// owner finds the nearest skill above a file, and the file's path within it.
func owner(skills map[string]*Found, name string) (*Found, string) {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if found := skills[dir]; found != nil {
			return found, strings.TrimPrefix(name, dir+"/")
		}
		if dir == "." {
			return nil, ""
		}
	}
}
