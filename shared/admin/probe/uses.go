package probe

import (
	"cmp"
	"context"
	"time"

	"talaria/shared/config"
	"talaria/shared/store"
)

// These use the services as the functions' real work does, so that a grant that is missing shows now. Each returns its first failure.

// accept is what taking a message needs.
func (p Probe) accept(ctx context.Context, function string) error {
	_, counted := p.Store.Table.Add(ctx, store.Addition{Key: p.key("count"), Delta: 1, Expires: time.Now().Add(lifetime)})
	_, stored := p.Store.Blobs.Put(ctx, p.blobs()+function, []byte(function), store.BlobCondition{})
	_, read := p.Store.Secrets.Read(ctx, config.MainAgent, store.Inbound)
	return cmp.Or(counted, stored, read)
}

// work is what a function with a whole agent needs.
func (p Probe) work(ctx context.Context, function string) error {
	accepted := p.accept(ctx, function)
	_, read := p.Store.Secrets.Read(ctx, config.MainAgent, store.Private)
	_, queried := p.Store.Table.Query(ctx, store.Query{Partition: p.key("").Partition})
	_, listed := p.Store.Blobs.List(ctx, p.blobs())
	_, fetched := p.Store.Blobs.Get(ctx, p.blobs()+function)
	return cmp.Or(accepted, read, queried, listed, fetched, p.Store.Blobs.Delete(ctx, p.blobs()+function),
		p.Store.Table.Commit(ctx, store.Delete(p.key("none"))), p.idle().Ring(ctx))
}

func (p Probe) idle() Probe { return Probe{Store: p.Store, ID: idle} }
