package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
)

const maxPayload = 6 << 20

type functionProperties struct {
	FunctionName, Role, RecursiveLoop string
	Runtime                           string
	TenancyConfig                     *struct{}
	Timeout, MemorySize               int
	Code                              codeLocation
	Layers, Architectures             []string
	Environment                       struct{ Variables map[string]string }
	LoggingConfig                     struct{ LogGroup string }
}

// function keeps a pool of instances, since the runtime emulator takes one invocation at a time.
type function struct {
	functionProperties
	stack *stack
	// name is that of the directory in functions/.
	name, binary string
	// layer is the folder of its layer, if it has one.
	layer   string
	sources []sourceState

	mu               sync.Mutex
	idle             []*instance
	busy             map[*instance]bool
	started, running int
	permissions      map[permission]bool
	// logged is how much of its log file has been collected.
	logged int64
	unsent []types.InputLogEvent
}

// permission lets a principal, which is no role, call a function.
type permission struct{ Action, Principal string }

func createFunction(s *stack, id string, properties functionProperties) error {
	f := &function{functionProperties: properties, stack: s, name: strings.ToLower(id), busy: map[*instance]bool{}, permissions: map[permission]bool{}}
	if f.binary = filepath.Join(s.host.options.Binaries, f.name, "bootstrap"); s.host.options.Binaries == "" {
		dir, err := s.download(f.Code)
		if err != nil {
			return fmt.Errorf("fetch the code: %w", err)
		}
		f.binary = filepath.Join(dir, "bootstrap")
	}
	if err := f.attachLayers(); err != nil {
		return err
	}
	if earlier, err := os.Stat(f.logFile()); err == nil {
		f.logged = earlier.Size()
	}
	s.define(id, f.FunctionName, arn("lambda", "function:"+f.FunctionName))
	remember(s.host, &s.host.functions, f.FunctionName, f)
	s.onStop(func() {
		f.killBusy()
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, i := range f.idle {
			i.Stop()
		}
	})
	return nil
}

func createPermission(s *stack, _ string, properties struct {
	permission
	FunctionName string
},
) error {
	f := s.host.function(properties.FunctionName)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.permissions[properties.permission] = true
	return nil
}

func (f *function) permits(action, principal string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.permissions[permission{action, principal}]
}

func functionName(nameOrARN string) string { return nameOrARN[strings.LastIndex(nameOrARN, ":")+1:] }

func (h *Host) function(nameOrARN string) *function {
	return lookup(h, &h.functions, functionName(nameOrARN))
}

func (f *function) role() string { return path.Base(f.Role) }

// invoke waits for one of the account's slots, then runs the function. A caller that leaves does not stop it.
func (f *function) invoke(ctx context.Context, event []byte) ([]byte, error) {
	h := f.stack.host
	if len(event) > maxPayload {
		return nil, errors.New("the event is larger than Lambda's 6 MB")
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f.count(1)
	defer f.count(-1)
	if err := h.actAs("lambda", f.role(), logGroupARN(f.LoggingConfig.LogGroup), "logs:CreateLogStream", "logs:PutLogEvents"); err != nil {
		return nil, err
	}
	if replacement := h.options.Replace[f.name]; replacement != nil {
		return nil, replacement(f.stack.ctx, event)
	}
	i, err := f.take()
	if err != nil {
		return nil, err
	}
	answer, err := i.invoke(f.stack.ctx, event)
	f.collectLog(err)
	f.release(i, err == nil || errors.Is(err, errHandler))
	return answer, err
}

func (f *function) count(change int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.started += max(change, 0)
	f.running += change
}

func (f *function) counts() (started, running int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.started, f.running
}

func (f *function) take() (i *instance, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.stack.ctx.Err(); err != nil {
		return nil, err
	}
	if last := len(f.idle) - 1; last >= 0 {
		i, f.idle = f.idle[last], f.idle[:last]
	} else if i, err = f.startInstance(); err != nil {
		return nil, fmt.Errorf("start %s: %w", f.name, err)
	}
	f.busy[i] = true
	return i, nil
}

func (f *function) release(i *instance, healthy bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.busy, i)
	if healthy && f.stack.ctx.Err() == nil {
		f.idle = append(f.idle, i)
	} else {
		i.Stop()
	}
}

func (f *function) killBusy() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.busy {
		i.signal(syscall.SIGKILL)
	}
}

// Retire ends a function's idle instances, so that the next invocation starts cold, with an empty disk.
func (d *Deployment) Retire(name string) {
	f := d.function(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, i := range f.idle {
		i.Stop()
	}
	f.idle = nil
}

// Architecture is the one that the template gives a function. The host runs every function on this machine's own.
func (d *Deployment) Architecture(name string) string {
	return strings.Join(d.function(name).Architectures, ",")
}
