package remote

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"talaria/shared/sandbox"
)

// List implements sandbox.Files.
func (w Workspace) List(ctx context.Context, dir string) ([]sandbox.Info, error) {
	word, err := w.word(dir)
	if err != nil {
		return nil, err
	}
	answer, err := w.send(ctx, fmt.Sprintf(`find / -maxdepth 0 -printf '' || fail 'GNU find is needed'
if [ -e %s ]; then
find -H %[1]s -type d ! -samefile %[1]s \( -name %s \) -prune -o -type f -printf '%%s %%T@-%%m %%P\0' 2>/dev/null | head -z -n %d | base64
else printf missing; fi`, word, strings.Join(sandbox.SkippedFolders(), " -o -name "), sandbox.MaxListed+1))
	if answer == "missing" {
		err = fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	records, err := base64.StdEncoding.DecodeString(answer)
	var infos []sandbox.Info
	for record := range strings.SplitSeq(string(records), "\x00") {
		fields := strings.SplitN(record, " ", 3)
		if size, err := strconv.ParseInt(fields[0], 10, 64); err == nil && len(fields) == 3 {
			name := w.Description.Short(path.Join(w.Description.Abs(dir), fields[2]))
			infos = append(infos, sandbox.Info{Path: name, Size: size, Stamp: fields[1] + " " + fields[0]})
		}
	}
	if len(infos) > sandbox.MaxListed {
		return infos[:sandbox.MaxListed], sandbox.ErrTooMany
	}
	return infos, err
}

// Read implements sandbox.Files. The answer has a line for each path: empty, or the mode in octal, a space, and base64.
func (w Workspace) Read(ctx context.Context, paths ...string) ([]sandbox.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	var script strings.Builder
	script.WriteString(`show() {
if [ -e "$1" ]; then
[ -f "$1" ] || fail "$1 is not a regular file"
printf '%s ' "$(stat -L -c %a -- "$1")"
base64 -w0 <"$1" || fail "$1 cannot be read"
fi
echo
}
`)
	for _, name := range paths {
		word, err := w.word(name)
		if err != nil {
			return nil, err
		}
		script.WriteString("show " + word + "\n")
	}
	answer, err := w.send(ctx, script.String())
	if err != nil {
		return nil, err
	}
	var files []sandbox.File
	for i, line := range strings.SplitN(answer, "\n", len(paths)) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		octal, encoded, _ := strings.Cut(line, " ")
		mode, modeErr := strconv.ParseUint(octal, 8, 32)
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err = cmp.Or(modeErr, err); err != nil {
			return nil, fmt.Errorf("%s came back damaged: %w", paths[i], err)
		}
		files = append(files, sandbox.File{Path: paths[i], Data: data, Executable: mode&0o100 != 0, Mode: fs.FileMode(mode).Perm()})
	}
	return files, nil
}

// Write implements sandbox.Files.
func (w Workspace) Write(ctx context.Context, files ...sandbox.File) error {
	if len(files) == 0 {
		return nil
	}
	var script strings.Builder
	script.WriteString(`check() { (($? == 0)) || fail "$f cannot be changed"; }` + "\n")
	for _, file := range files {
		word, err := w.word(file.Path)
		if err != nil {
			return err
		}
		script.WriteString("f=" + word + "\n")
		if file.Remove {
			script.WriteString("rm -f -- \"$f\"; check\n")
			continue
		}
		script.WriteString(`mkdir -p -- "${f%/*}/" && [ ! -p "$f" ] && ` + decoded(file.Data, `>"$f"`) + "check\n")
		if file.Mode != 0 {
			fmt.Fprintf(&script, "chmod %o -- \"$f\"; check\n", file.Mode)
		} else if file.Executable {
			script.WriteString("chmod +x -- \"$f\"; check\n")
		}
	}
	_, err := w.send(ctx, script.String())
	return err
}
