package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lambdaUser is the id that Lambda runs functions under.
const lambdaUser = 993

// apart gives a process a user namespace in which it is not root, but may arrange mounts of its own.
func apart(attributes *syscall.SysProcAttr) {
	attributes.Cloneflags = unix.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: lambdaUser, HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: lambdaUser, HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}
