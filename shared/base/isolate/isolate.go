// Package isolate runs a parser in a copy of this program, within limits of time and memory.
//
// A small file can make a parser loop, overflow its stack or ask for all of the
// memory. Go can stop none of those within a process, so the copy dies in its place.
// It is no sandbox: the copy has this process's rights, though not its variables.
package isolate

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// usualMiB is for one copy, and allMiB for those that run at once. In a function they leave callerMiB to the caller.
	usualMiB  = 192
	allMiB    = 400
	callerMiB = 96
	// headroom is how far below its limit a large copy starts to collect garbage in earnest.
	headroom = 64 << 20
	maxStack = 16 << 20

	marker = "--isolated-task"
	// A copy that exits with this code has written its task's error.
	taskFailed = 3
)

// ErrTooComplex means that a task passed a limit.
var ErrTooComplex = errors.New("it is too large or too complex to read")

// seats counts MiB. It is nil until Serve has shown that this program's copies run tasks, which is a fact about the whole process.
var seats *semaphore.Weighted

// room is the memory for all copies. In a function it is what is left, since passing that would end the caller too.
func room() (mib int64) {
	total, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 32)
	if err != nil || total <= callerMiB {
		return allMiB
	}
	return min(total-callerMiB, allMiB)
}

// Task turns data into other data, and needs nothing else.
type Task struct {
	Name  string
	Limit time.Duration
	// MiB is the most memory that it may take, if not the usual.
	MiB int64
	// Only the text of Do's error reaches the caller of Run.
	Do func(ctx context.Context, options string, data []byte) ([]byte, error)
}

// Serve comes first in main. In a copy it runs one of the tasks and exits.
func Serve(args []string, tasks ...Task) {
	if len(args) != 4 || args[1] != marker {
		seats = semaphore.NewWeighted(room())
		return
	}
	mib, _ := strconv.ParseUint(args[3], 10, 32) // With none, the copy ends at once.
	var out []byte
	err := fmt.Errorf("this program has no task %q", args[2])
	if i := slices.IndexFunc(tasks, func(t Task) bool { return t.Name == args[2] }); i >= 0 {
		go exitBeyondLimits(tasks[i].Limit, mib<<20)
		out, err = tasks[i].serve(bufio.NewReader(os.Stdin))
	}
	code := 0
	if err != nil {
		out, code = []byte(err.Error()), taskFailed
	}
	_, _ = os.Stdout.Write(out) // The caller may have given up.
	os.Exit(code)
}

func (t Task) serve(in *bufio.Reader) ([]byte, error) {
	var options, size int
	if _, err := fmt.Fscanln(in, &options, &size); err != nil {
		return nil, err
	}
	data := make([]byte, options+size)
	if _, err := io.ReadFull(in, data); err != nil {
		return nil, err
	}
	return t.Do(context.Background(), string(data[:options]), data[options:])
}

// exitBeyondLimits keeps the time too, so that a copy does not outlive a caller that was killed.
func exitBeyondLimits(limit time.Duration, memory uint64) {
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(int64(max(memory*3/4, memory-min(memory, headroom))))
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for began := time.Now(); time.Since(began) < limit; time.Sleep(5 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64()-used[1].Value.Uint64() > memory {
			break
		}
	}
	os.Exit(1)
}

// Run does the task in a copy. In a copy, or a program that did not call Serve, it just calls Do.
func (t Task) Run(ctx context.Context, options string, data []byte) ([]byte, error) {
	if seats == nil {
		return t.Do(ctx, options, data)
	}
	mib := min(cmp.Or(t.MiB, usualMiB), room())
	if err := seats.Acquire(ctx, mib); err != nil {
		return nil, err
	}
	defer seats.Release(mib)
	limited, cancel := context.WithTimeout(ctx, t.Limit)
	defer cancel()
	command := exec.CommandContext(limited, self(), marker, t.Name, fmt.Sprint(mib))
	command.Args[0], command.Env = os.Args[0], []string{}
	command.Stdin = io.MultiReader(strings.NewReader(fmt.Sprintln(len(options), len(data))+options), bytes.NewReader(data))
	out, err := command.Output()
	switch exit, started := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !started:
		return nil, fmt.Errorf("start the %s reader: %w", t.Name, err)
	case exit.ExitCode() == taskFailed:
		return nil, errors.New(string(out))
	default:
		return nil, fmt.Errorf("%w within %s and %d MiB", ErrTooComplex, t.Limit, mib)
	}
}

// self prefers the name that still works after an upgrade has replaced the program's file.
func self() string {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil {
		return running
	}
	path, _ := os.Executable() // Starting it reports a failure.
	return path
}
