package skill

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Export writes the version as a new folder, with its signed manifest. It fails with fs.ErrExist if there is one.
func (l Loaded) Export(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	files := maps.Clone(l.Files)
	if l.Sealed != nil {
		files[ManifestFile] = l.Sealed
	}
	for name, data := range files {
		path, mode := filepath.Join(dir, filepath.FromSlash(name)), fs.FileMode(0o644)
		if bytes.HasPrefix(data, []byte("#!")) {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, mode); err != nil {
			return err
		}
	}
	return nil
}
