package main

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filterCalls answers as Lambda is reported to: its filter refuses prctl and whatever would change the
// process's surroundings, and its kernel is too old for Landlock.
func filterCalls() error {
	refused := map[uint32]unix.Errno{
		unix.SYS_PRCTL: unix.EPERM, unix.SYS_PTRACE: unix.EPERM, unix.SYS_SECCOMP: unix.EPERM, unix.SYS_CAPSET: unix.EPERM,
		unix.SYS_MOUNT: unix.EPERM, unix.SYS_UNSHARE: unix.EPERM, unix.SYS_SETNS: unix.EPERM, unix.SYS_CHROOT: unix.EPERM,
		unix.SYS_LANDLOCK_CREATE_RULESET: unix.ENOSYS, unix.SYS_LANDLOCK_ADD_RULE: unix.ENOSYS, unix.SYS_LANDLOCK_RESTRICT_SELF: unix.ENOSYS,
	}
	steps := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // The call's number is at offset 0.
	for call, answer := range refused {
		steps = append(steps,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(answer)})
	}
	steps = append(steps, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(steps)), Filter: &steps[0]}
	if err := errors.Join(unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, failure := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); failure != 0 {
		return failure
	}
	return nil
}
