package cloud

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"talaria/shared/store"
	"talaria/shared/store/inmemory"
	"talaria/shared/store/storetest"
)

// newSealed has one key for both shelves, so that only the binding keeps them apart.
func newSealed() sealed {
	return sealed{inmemory.New().Table, func(context.Context, store.Shelf, bool) ([]byte, error) { return make([]byte, 32), nil }}
}

func TestSealedVariablesKeepTheContract(t *testing.T) { storetest.RunSecrets(t, newSealed()) }

func TestSealedVariablesOpenOnlyWhereTheyWereStored(t *testing.T) {
	s, ctx := newSealed(), t.Context()
	if err := s.Set(ctx, "ann", store.Private, "KEY", "hunter2"); err != nil {
		t.Fatal(err)
	}
	box, _, err := store.Load[[]byte](ctx, s.table, sealedKey("ann", store.Private))
	if err != nil || len(box) == 0 || bytes.Contains(box, []byte("hunter2")) {
		t.Fatalf("the table holds %s, %v", base64.StdEncoding.EncodeToString(box), err)
	}
	for agent, shelf := range map[string]store.Shelf{"bob": store.Private, "ann": store.Inbound} {
		if err := s.table.Commit(ctx, store.Put(store.Item{Key: sealedKey(agent, shelf), Version: 1, Data: store.Encode(box)})); err != nil {
			t.Fatal(err)
		}
		if values, err := s.Read(ctx, agent, shelf); err == nil {
			t.Errorf("a copy on the %s shelf of %s opened as %v", shelf, agent, values)
		}
	}
}

func TestVariablesThatAreSetAtOnceAreAllKept(t *testing.T) {
	s := newSealed()
	var writers errgroup.Group
	for i := range 8 {
		writers.Go(func() error { return s.Set(t.Context(), "ann", store.Private, fmt.Sprint("KEY_", i), "x") })
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	if values, err := s.Read(t.Context(), "ann", store.Private); len(values) != 8 {
		t.Errorf("kept %v, %v", values, err)
	}
}
