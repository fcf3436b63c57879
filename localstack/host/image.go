package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// imagePrograms are those of Lambda's images that matter here: Amazon Linux's minimal set, with no git, tar or find.
const imagePrograms = "bash sh awk grep sed curl base64 basename cat chmod cp cut date dirname du env expr head id ln ls mkdir mkfifo mktemp mv " +
	"nohup readlink rm rmdir seq sha256sum sleep sort stat tail tee timeout touch tr uname uniq wc"

// ArrangesDisk reports whether this machine lets the host give a function Lambda's view of the disk. That takes Linux's user namespaces.
var ArrangesDisk = sync.OnceValue(func() bool { return exec.Command("unshare", "--map-root-user", "--mount", "true").Run() == nil })

// image is an instance's files, and the variables that name them.
type image struct {
	// places holds PLACE=SOURCE for the jail. It is empty where the disk cannot be arranged.
	places []string
	env    []string
	// emulator and launcher are as the instance sees them.
	emulator, launcher string
}

// imageIn lays out an instance whose folder, dir, holds tmp and the script launch.
func (f *function) imageIn(dir string) (image, error) {
	tools := f.stack.host.options.Tools
	sources := map[string]string{
		"/tmp": filepath.Join(dir, "tmp"), "/var/task": filepath.Dir(f.binary),
		"/var/rapid/init": filepath.Join(tools, "bin", "aws-lambda-rie"), "/var/rapid/launch": filepath.Join(dir, "launch"),
	}
	programs := map[string]string{}
	for name := range strings.FieldsSeq(imagePrograms) {
		if program, err := exec.LookPath(name); err == nil {
			programs[name] = program
		}
	}
	if strings.HasPrefix(f.Runtime, "python") {
		python, err := findPython(tools)
		if err != nil {
			return image{}, err
		}
		programs["python3"], programs["python"] = python, python
		if prefix := filepath.Dir(filepath.Dir(python)); prefix != "/usr" {
			sources["/var/lang"] = prefix
		}
	}
	if !ArrangesDisk() {
		return looseImage(dir, sources, programs)
	}
	for name, program := range programs {
		sources["/usr/bin/"+name], sources["/bin/"+name] = program, program
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"} {
		sources[device] = device
	}
	if f.layer != "" {
		sources["/opt"] = f.layer
	}
	arranged := image{emulator: "/var/rapid/init", launcher: "/var/rapid/launch", env: []string{
		"LAMBDA_TASK_ROOT=/var/task", "PATH=/var/lang/bin:/usr/local/bin:/usr/bin/:/bin:/opt/bin",
		// As on Lambda, the system's libraries come before a layer's.
		"LD_LIBRARY_PATH=/lib64:/usr/lib64:/usr/lib/x86_64-linux-gnu:/var/task:/opt/lib",
	}}
	for place, source := range sources {
		arranged.places = append(arranged.places, place+"="+source)
	}
	return arranged, nil
}

// looseImage leaves the disk as it is, and only narrows the PATH. It has no layer.
func looseImage(dir string, sources, programs map[string]string) (image, error) {
	bin := filepath.Join(dir, "bin")
	failures := []error{os.Mkdir(bin, 0o755)}
	for name, program := range programs {
		failures = append(failures, os.Symlink(program, filepath.Join(bin, name)))
	}
	return image{
		emulator: sources["/var/rapid/init"], launcher: sources["/var/rapid/launch"],
		env: []string{"LAMBDA_TASK_ROOT=" + sources["/var/task"], "TMPDIR=" + sources["/tmp"], "PATH=" + bin},
	}, errors.Join(failures...)
}

// findPython prefers the one that came with the toolbox, which has the runtime's version.
func findPython(tools string) (string, error) {
	if python, err := filepath.EvalSymlinks(filepath.Join(tools, "lambda-python", "bin", "python3")); err == nil {
		return python, nil
	}
	output, err := exec.Command("python3", "-c", "import os, sys; print(os.path.realpath(sys.executable))").Output()
	if err != nil {
		return "", fmt.Errorf("find Python 3 for the sandbox function: %w", err)
	}
	return strings.TrimSpace(string(output)), nil
}
