// Package container holds the docker and singularity backends.
//
// Each keeps one container a scope, and mounts the workspace at the path that it
// has on this machine. So files outlast the container, and are reached without it.
package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"talaria/shared/sandbox"
	"talaria/shared/sandbox/local"
	"talaria/shared/sandbox/remote"
	"talaria/shared/state/conversation"
)

// box is one scope's container.
type box struct {
	local.Folder
	name, image string
}

func (b box) mounts() []string { return append(slices.Clone(b.Granted), b.Home) }

type workspace struct {
	local.Folder
	shell remote.Workspace
}

func (w workspace) Traits() sandbox.Traits { return w.shell.Traits() }

func (w workspace) Run(ctx context.Context, command sandbox.Command) (sandbox.Outcome, error) {
	if err := w.Prepare(); err != nil {
		return sandbox.Outcome{}, err
	}
	return w.shell.Run(ctx, command)
}

func backend(kind, image string, options local.Options, send func(box, context.Context, string, *remote.Reply) error) sandbox.Backend {
	return func(place sandbox.Place) sandbox.Workspace {
		b := box{Folder: options.Folder(place), image: image}
		// Another image or other folders need another container.
		b.name = "talaria-" + conversation.Digest(strings.Join(append(b.mounts(), image), "\x00"))[:16]
		return workspace{b.Folder, remote.Workspace{
			Dir: b.Home, DiskBytes: options.DiskBytes,
			Description: sandbox.Traits{Name: kind, Root: b.Root, Home: b.Home, Background: true, Hint: "Only files in it are kept."},
			Send: func(ctx context.Context, script string, reply *remote.Reply) error {
				if at := slices.IndexFunc(b.mounts(), func(dir string) bool { return strings.ContainsAny(dir, ":,") }); at >= 0 {
					return fmt.Errorf("%s cannot be mounted, because its path has a colon or a comma", b.mounts()[at])
				}
				return send(b, ctx, script, reply)
			},
		}}
	}
}

// Docker returns the backend that uses the docker command.
func Docker(image string, options local.Options) sandbox.Backend {
	return backend("docker", image, options, box.docker)
}

func (b box) docker(ctx context.Context, script string, reply *remote.Reply) error {
	docker := remote.Program{Name: "docker", Prefixes: []string{"DOCKER_", "SSH_AUTH_SOCK="}}
	start := func() error { return docker.Run(ctx, "", nil, "start", b.name) }
	create := []string{
		"run", "--detach", "--init", "--name", b.name, "--label", "talaria=sandbox", "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()),
		"--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--pids-limit", "512", "--memory", "4g", "--read-only", "--tmpfs", "/tmp:exec,size=512m",
	}
	for _, dir := range b.mounts() {
		create = append(create, "--volume", dir+":"+dir)
	}
	if b.ShowsHidden() {
		create = append(create, "--tmpfs", b.Hidden)
	}
	if start() != nil {
		// Another worker may have created it meanwhile.
		if err := docker.Run(ctx, "", nil, append(create, "--entrypoint", "sleep", b.image, "infinity")...); err != nil && start() != nil {
			return err
		}
	}
	return docker.Run(ctx, script, reply, "exec", "--interactive", b.name, "bash", "-c", remote.Evaluate)
}

// Singularity returns the backend that uses the apptainer command, or else singularity.
func Singularity(image string, options local.Options) sandbox.Backend {
	return backend("singularity", image, options, box.singularity)
}

func (b box) singularity(ctx context.Context, script string, reply *remote.Reply) error {
	if b.ShowsHidden() {
		return errors.New("the working folder holds Talaria's home, which cannot be hidden from a container; start from another folder")
	}
	program := remote.Program{Name: "apptainer", Prefixes: []string{"APPTAINER_", "SINGULARITY_"}}
	if _, err := exec.LookPath(program.Name); err != nil {
		program.Name = "singularity"
	}
	inside := func(input string, reply *remote.Reply) error {
		return program.Run(ctx, input, reply, "exec", "--cleanenv", "instance://"+b.name, "bash", "-c", remote.Evaluate)
	}
	running := func() bool { return inside("true", new(remote.Reply)) == nil }
	if !running() {
		err := program.Run(ctx, "", nil, "instance", "start", "--containall", "--no-home", "--bind", strings.Join(b.mounts(), ","), b.image, b.name)
		if err != nil && !running() {
			return err
		}
	}
	return inside(script, reply)
}
