package inmemory

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"talaria/shared/store"
)

type blobs struct {
	mu     sync.Mutex
	byName map[string]store.Blob
}

func (b *blobs) Get(ctx context.Context, name string) (blob store.Blob, err error) {
	if err := store.ValidateBlob(name, nil); err != nil {
		return blob, err
	}
	err = locked(ctx, &b.mu, func() error {
		stored, ok := b.byName[name]
		if !ok {
			return store.ErrNotFound
		}
		blob = store.Blob{Data: bytes.Clone(stored.Data), Tag: stored.Tag}
		return nil
	})
	return blob, err
}

func (b *blobs) Put(ctx context.Context, name string, data []byte, when store.BlobCondition) (tag string, err error) {
	if err := store.ValidateBlob(name, data); err != nil {
		return "", err
	}
	err = locked(ctx, &b.mu, func() error {
		stored, present := b.byName[name]
		if when.Absent && present || when.Tag != "" && when.Tag != stored.Tag {
			return store.ErrConflict
		}
		tag = fmt.Sprintf("%x", sha256.Sum256(data))
		b.byName[name] = store.Blob{Data: bytes.Clone(data), Tag: tag}
		return nil
	})
	return tag, err
}

func (b *blobs) Delete(ctx context.Context, name string) error {
	return locked(ctx, &b.mu, func() error {
		delete(b.byName, name)
		return nil
	})
}

func (b *blobs) List(ctx context.Context, prefix string) (infos []store.BlobInfo, err error) {
	err = locked(ctx, &b.mu, func() error {
		for _, name := range slices.Sorted(maps.Keys(b.byName)) {
			if blob := b.byName[name]; strings.HasPrefix(name, prefix) {
				infos = append(infos, store.BlobInfo{Name: name, Size: int64(len(blob.Data)), Tag: blob.Tag})
			}
		}
		return nil
	})
	return infos, err
}

func (b *blobs) Purge(ctx context.Context, prefix string) error {
	return locked(ctx, &b.mu, func() error {
		maps.DeleteFunc(b.byName, func(name string, _ store.Blob) bool { return strings.HasPrefix(name, prefix) })
		return nil
	})
}
