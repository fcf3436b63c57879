package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Landlock cannot grant a folder and except a part of it. So where a granted folder holds the
// hidden one, this program starts itself in a mount namespace, covers that part, and becomes bash.

// veilFlag is one that a program without Launch refuses.
const veilFlag = "-talaria-veil"

// veiled makes a command start through Launch.
func veiled(cmd *exec.Cmd, folder Folder) {
	head := append([]string{"talaria", veilFlag, folder.Hidden, folder.Home, fmt.Sprint(folder.SeesProcesses)}, folder.Granted...)
	cmd.Path, cmd.Args = "/proc/self/exe", append(append(head, "--", cmd.Path), cmd.Args[1:]...)
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNS
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
}

// veilProbe returns a function that finds out, once, whether this machine and this program can veil.
func veilProbe() func(Folder) bool {
	var once sync.Once
	var works bool
	return func(folder Folder) bool {
		once.Do(func() {
			cmd := exec.Command("bash", "-c", "echo veiled")
			cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{}
			veiled(cmd, folder)
			output, _ := cmd.Output() // Any failure leaves it empty.
			works = string(output) == "veiled\n"
		})
		return works
	}
}

// Launch must come first in the main of a program that grants folders. It returns unless the program was started to veil.
func Launch(args []string) {
	if len(args) < 7 || args[1] != veilFlag {
		return
	}
	runtime.LockOSThread()
	folder, rest := Folder{Hidden: resolved(args[2]), Home: resolved(args[3]), SeesProcesses: args[4] == "true"}, args[5:]
	for ; len(rest) > 1 && rest[0] != "--"; rest = rest[1:] {
		folder.Granted = append(folder.Granted, rest[0])
	}
	err := cover(folder)
	if folder.Hidden = ""; err == nil && len(rest) > 1 {
		if err = errors.Join(os.Chdir(folder.Home), confineThread(folder)); err == nil {
			err = unix.Exec(rest[1], rest[1:], os.Environ())
		}
	}
	fmt.Fprintln(os.Stderr, "talaria: confine the command:", err)
	os.Exit(126)
}

// cover leaves nothing of the hidden folder but the workspace.
func cover(folder Folder) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// A mount point cannot be renamed, so the hidden folder cannot be moved from under its cover.
	for dir := filepath.Dir(folder.Hidden); dir != "/"; dir = filepath.Dir(dir) {
		if folder.grants(filepath.Dir(dir)) {
			if err := unix.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
				return err
			}
		}
	}
	home, err := os.Open(folder.Home)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Mount("tmpfs", folder.Hidden, "tmpfs", 0, "size=64k,mode=0700"); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(folder.Home, 0o700), unix.Mount(fmt.Sprint("/proc/self/fd/", home.Fd()), folder.Home, "", unix.MS_BIND, ""))
}
