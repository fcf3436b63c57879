package recall

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"talaria/shared/state/conversation"
)

func (x *Index) copyPath(scope, name string) string {
	return filepath.Join(x.Cache, fmt.Sprintf("index%d-%s-%s.db", indexFormat, conversation.Digest(x.blobs(scope)), name))
}

// fetch returns the path of the local copy of a saved file, downloading it if need be.
func (x *Index) fetch(ctx context.Context, scope, name string) (string, error) {
	path := x.copyPath(scope, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(x.Cache, 0o700); err != nil || name == "" {
		return path, err
	}
	blob, err := x.Conversations.Store.Blobs.Get(ctx, x.blobs(scope)+name)
	if err != nil {
		return "", err
	}
	x.dropCopies(scope, path)
	x.makeRoom()
	partial := path + rand.Text()
	if err := os.WriteFile(partial, blob.Data, 0o600); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func (x *Index) dropCopies(scope, except string) {
	copies, _ := filepath.Glob(x.copyPath(scope, "*")) // The pattern is well formed.
	for _, path := range copies {
		if path != except {
			_ = os.Remove(path) // A copy that stays only takes up space.
		}
	}
}

// makeRoom keeps the copies of many scopes within a function's /tmp.
func (x *Index) makeRoom() {
	room := int64(256 << 20)
	copies, _ := filepath.Glob(filepath.Join(x.Cache, "index*"))
	for _, path := range copies {
		if info, err := os.Stat(path); err == nil {
			if room -= info.Size(); room < 0 {
				_ = os.Remove(path)
			}
		}
	}
}
