package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// arrangeDisk empties the folders in which this machine has more than Lambda, fills them from the sources, and makes all but /tmp read-only.
func arrangeDisk(places []string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// A source may lie in a folder that is about to be covered.
	sources := make([]*os.File, len(places))
	for i, place := range places {
		_, source, _ := strings.Cut(place, "=")
		var err error
		if sources[i], err = os.OpenFile(source, unix.O_PATH, 0); err != nil {
			return err
		}
	}
	for _, folder := range []string{"/dev", "/opt", "/var", "/bin", "/usr/bin", "/usr/local/bin"} {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "mode=0755"); err != nil {
				return fmt.Errorf("cover %s: %w", folder, err)
			}
		}
	}
	for i, place := range places {
		name, _, _ := strings.Cut(place, "=")
		if err := show(sources[i], name); err != nil {
			return fmt.Errorf("show %s: %w", place, err)
		}
	}
	return errors.Join(
		unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
		unix.MountSetattr(unix.AT_FDCWD, "/tmp", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}),
		os.Chdir("/var/task"))
}

func show(source *os.File, place string) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(place, 0o755)
	} else if _, missing := os.Lstat(place); missing != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(place), 0o755), os.WriteFile(place, nil, 0o755))
	}
	if err != nil {
		return err
	}
	return unix.Mount(fmt.Sprint("/proc/self/fd/", source.Fd()), place, "", unix.MS_BIND|unix.MS_REC, "")
}
