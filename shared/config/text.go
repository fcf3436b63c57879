package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"talaria/shared/base/charset"
)

// MaxFileBytes is the size of the largest config.yaml, .env or SOUL.md.
const MaxFileBytes = 256 << 10

// DecodeText turns a text file, however an editor saved it, into UTF-8 with plain newlines.
func DecodeText(data []byte) string { return charset.PlainNewlines(charset.Decode(data, "")) }

// readFile returns nothing for a missing file.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d bytes; shorten it", path, MaxFileBytes)
	}
	return data, err
}

// editFile replaces a file in one step, as UTF-8 with the line endings that it had. Only its owner may read it.
func editFile(path string, edit func(text string) (string, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := readFile(path)
	if err != nil {
		return err
	}
	text, err := edit(DecodeText(data))
	if err != nil {
		return err
	}
	if strings.Contains(charset.Decode(data, ""), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
