package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"talaria/shared/sandbox"
)

const (
	readOnly = landlock.AccessFSExecute | landlock.AccessFSReadFile | landlock.AccessFSReadDir
	// A device file of the disk would lead round every rule.
	readWrite = ^uint64(landlock.AccessFSMakeChar | landlock.AccessFSMakeBlock)
	onFiles   = landlock.AccessFSExecute | landlock.AccessFSReadFile | landlock.AccessFSWriteFile | landlock.AccessFSTruncate

	systemFolders = "/bin /sbin /usr /lib /lib32 /lib64 /etc /opt /nix/store /snap /sys /var/lang /var/runtime /etc/resolv.conf"
	devices       = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom"
	// These stand beside a folder of PATH in a toolchain, and hold no credentials.
	toolchainParts = "bin lib lib64 libexec include ssl versions version installs plugins pyenv.d rbenv.d pyvenv.cfg"
)

// Confined reports whether this kernel can keep a command inside its workspace.
// Before version 3, Landlock lets any file be truncated. It is of no use where prctl is refused, as on Lambda.
func Confined() bool { return abi() >= 3 && unix.Prctl(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == nil }

func abi() int {
	version, err := landlock.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// startConfined starts the command from a thread that confines itself and then ends.
func startConfined(cmd *exec.Cmd, folder Folder) error {
	if !Confined() {
		return cmd.Start()
	}
	var thread int
	done := make(chan error)
	go onSpareThread(func() {
		thread = unix.Gettid()
		err := confineThread(folder)
		if err == nil {
			err = cmd.Start()
		}
		done <- err
	})
	err := <-done
	// While that thread lives, the command could reach this process's memory through it.
	for unix.Tgkill(os.Getpid(), thread, 0) == nil {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil) // An early wake only means another look.
	}
	return err
}

// onSpareThread runs work on a thread that ends with it. The main thread never ends, so that one is held aside.
func onSpareThread(work func()) {
	runtime.LockOSThread()
	if unix.Gettid() != os.Getpid() {
		work()
		return
	}
	defer runtime.UnlockOSThread()
	done := make(chan struct{})
	go onSpareThread(func() { work(); close(done) })
	<-done
}

func confineThread(folder Folder) error {
	attr := landlock.RulesetAttr{HandledAccessFS: landlock.AccessFSTruncate<<1 - 1}
	if abi() >= 6 {
		attr.Scoped = landlock.ScopeSignal | landlock.ScopeAbstractUnixSocket
	}
	if abi() >= 9 {
		attr.HandledAccessFS |= landlock.AccessFSResolveUnix
	}
	fd, err := landlock.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return fmt.Errorf("create a Landlock ruleset: %w", err)
	}
	defer unix.Close(fd)
	rules := ruleset{fd: fd, handled: attr.HandledAccessFS}
	failures := []error{rules.allow(folder.Home, readWrite)}
	if folder.Hidden != "" {
		rules.hidden = resolved(folder.Hidden)
	}
	for _, name := range append(readable(), procFiles(folder.SeesProcesses)...) {
		failures = append(failures, rules.allow(name, readOnly))
	}
	for _, name := range append(strings.Fields(devices), folder.Granted...) {
		failures = append(failures, rules.allow(name, readWrite))
	}
	return errors.Join(errors.Join(failures...), dropCapabilities(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), landlock.LandlockRestrictSelf(fd, 0))
}

func readable() []string {
	names := append(strings.Fields(systemFolders), os.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_DIR"))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if base := filepath.Base(dir); base == "bin" || base == "shims" {
			names = append(names, dir)
			for part := range strings.FieldsSeq(toolchainParts) {
				names = append(names, filepath.Join(dir, "..", part))
			}
		}
	}
	return names
}

// procFiles is all of /proc, or all but its processes.
func procFiles(withProcesses bool) (names []string) {
	if withProcesses {
		return []string{"/proc"}
	}
	entries, _ := os.ReadDir("/proc") // What cannot be listed stays closed.
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil && entry.Type()&os.ModeSymlink == 0 {
			names = append(names, "/proc/"+entry.Name())
		}
	}
	return names
}

// dropCapabilities leaves root only its rights over files, which Landlock bounds. Others would let it read any process.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept := held[0].Permitted & (1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER)
	held = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &held[0])
}

type ruleset struct {
	fd      int
	handled uint64
	hidden  string
}

// allow grants access beneath a path that exists. Landlock has no exceptions, so
// a folder that holds the hidden one is granted entry by entry.
func (r ruleset) allow(name string, access uint64) error {
	real, err := filepath.EvalSymlinks(name)
	if _, hidden := sandbox.Within(r.hidden, real); err != nil || !filepath.IsAbs(name) || r.hidden != "" && hidden {
		return nil
	}
	if _, holds := sandbox.Within(real, r.hidden); holds {
		entries, _ := os.ReadDir(real) // What cannot be listed stays closed.
		var failures []error
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				failures = append(failures, r.allow(filepath.Join(real, entry.Name()), access))
			}
		}
		return errors.Join(failures...)
	}
	fd, err := unix.Open(real, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		access &= onFiles
	}
	if err := landlock.LandlockAddPathBeneathRule(r.fd, &landlock.PathBeneathAttr{AllowedAccess: access & r.handled, ParentFd: fd}, 0); err != nil {
		return fmt.Errorf("grant %s: %w", name, err)
	}
	return nil
}
