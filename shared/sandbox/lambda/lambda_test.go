package lambda_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/sandbox"
	"talaria/shared/sandbox/lambda"
	"talaria/shared/sandbox/runner"
	"talaria/shared/sandbox/sandboxtest"
	"talaria/shared/sandbox/tree"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// cloud is a bucket, and instances of the real runner that are shared among tenants, as Lambda's never are.
type cloud struct {
	t     *testing.T
	blobs store.Blobs
	moved atomic.Int64

	mu   sync.Mutex
	idle []*runner.Runner
}

func newCloud(t *testing.T) (*cloud, lambda.Function) {
	c := &cloud{t: t, blobs: inmemory.New().Blobs}
	bucket := httptest.NewServer(c)
	t.Cleanup(bucket.Close)
	return c, lambda.Function{Invoke: c.invoke, Blobs: c.blobs, HTTP: bucket.Client(), Presign: func(_ context.Context, method, blob string) (string, error) {
		return bucket.URL + "/" + method + "/" + blob, nil
	}}
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, signed := strings.CutPrefix(r.URL.Path, "/"+r.Method+"/")
	blob, err := c.blobs.Get(r.Context(), name)
	if r.Method == http.MethodPut {
		blob.Data, _ = io.ReadAll(r.Body)
		_, err = c.blobs.Put(r.Context(), name, blob.Data, store.BlobCondition{})
	}
	c.moved.Add(int64(len(blob.Data)))
	if err != nil || !signed || r.ContentLength < 0 {
		w.WriteHeader(http.StatusForbidden)
	} else if r.Method == http.MethodGet {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blob.Data))
	}
}

func (c *cloud) invoke(ctx context.Context, _ string, payload []byte) ([]byte, error) {
	c.mu.Lock()
	instance := &runner.Runner{Temp: c.t.TempDir(), HTTP: http.DefaultClient}
	if len(c.idle) > 0 {
		instance, c.idle = c.idle[0], c.idle[1:]
	}
	c.mu.Unlock()
	defer func() { c.mu.Lock(); c.idle = append(c.idle, instance); c.mu.Unlock() }()
	var request runner.Request
	if err := json.Unmarshal(payload, &request); err != nil {
		return nil, err
	}
	response, err := instance.Handle(ctx, request)
	if err != nil {
		return nil, err
	}
	return json.Marshal(response)
}

func TestContract(t *testing.T) {
	_, function := newCloud(t)
	sandboxtest.Run(t, function.Backend(sandboxtest.DiskBytes))
}

func open(function lambda.Function) sandbox.Workspace {
	return function.Backend(1 << 30)(sandbox.Place{Agent: "main", Scope: "person:owner"})
}

func expect(t *testing.T, workspace sandbox.Workspace, script, want string) {
	t.Helper()
	if got, err := workspace.Run(t.Context(), sandbox.Command{Script: script}); err != nil || got != (sandbox.Outcome{Output: want}) {
		t.Fatalf("%s gave %+v (%v), want %q", script, got, err, want)
	}
}

func TestTheWorkspaceOutlastsTheFunctionAndOnlyChangesMove(t *testing.T) {
	c, function := newCloud(t)
	workspace := open(function)
	expect(t, workspace, `mkdir -p empty .local/bin; echo 'echo installed' >.local/bin/tool; chmod +x .local/bin/tool; head -c 1000000 /dev/zero >big; ln -s "$PWD/big" link`, "")
	c.moved.Store(0)
	expect(t, workspace, "touch big; echo hi >small", "")
	if moved := c.moved.Load(); moved != 3 {
		t.Errorf("%d bytes moved, want the 3 that changed", moved)
	}
	if data, err := sandbox.ReadFile(t.Context(), workspace, "link"); len(data) != 1000000 {
		t.Errorf("read %d bytes through an absolute link (%v)", len(data), err)
	}
	c.idle = nil
	expect(t, workspace, "test -d empty && tool && cat small; rmdir empty; echo file >empty; rm small; mkdir small; echo in >small/x", "installed\nhi\n")
	c.idle = nil
	expect(t, workspace, "cat empty small/x", "file\nin\n")
}

func TestACommandWhoseAnswerWasLostChangesNoFile(t *testing.T) {
	c, function := newCloud(t)
	losing := function
	losing.Invoke = func(ctx context.Context, tenant string, payload []byte) ([]byte, error) {
		_, err := c.invoke(ctx, tenant, payload)
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	if _, err := open(losing).Run(t.Context(), sandbox.Command{Script: "echo x >>f"}); err == nil {
		t.Error("the loss was not reported")
	}
	expect(t, open(function), "echo x >>f; cat f", "x\n")
}

func TestManySmallWritesAreJoined(t *testing.T) {
	_, function := newCloud(t)
	workspace := open(function)
	for i := range 2 * tree.MaxPacks {
		if err := workspace.Write(t.Context(), sandbox.File{Path: fmt.Sprint(i), Data: fmt.Appendln(nil, i)}); err != nil {
			t.Fatal(err)
		}
	}
	manifest, err := workspace.(tree.Archived).Archive().Load(t.Context())
	if packs := len(manifest.Files.ByPack()); err != nil || packs > tree.MaxPacks {
		t.Errorf("%d packs are in use (%v)", packs, err)
	}
	expect(t, workspace, `for f in *; do [ "$(<$f)" = $f ] && echo; done | grep -c ''`, "128\n")
}

func TestChangesThatNameOtherPlacesAreRefused(t *testing.T) {
	_, function := newCloud(t)
	for _, changes := range []runner.Listing{{"../x": {}}, {"x": {Pack: "../../other/packs/p", Size: 1}}} {
		function.Invoke = func(context.Context, string, []byte) ([]byte, error) {
			return json.Marshal(runner.Response{Changes: changes})
		}
		if got, err := open(function).Run(t.Context(), sandbox.Command{Script: "true"}); err != nil || !strings.Contains(got.Problem, "malformed") {
			t.Errorf("%v gave %+v (%v)", changes, got, err)
		}
	}
}
