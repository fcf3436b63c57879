package admin

import (
	"context"
	"errors"
	"slices"

	"talaria/shared/store"
)

// Erase removes all that is stored for an agent, old versions of blobs included. It can be run again if it is cut short.
func Erase(ctx context.Context, st store.Store, name string) error {
	for _, shelf := range []store.Shelf{store.Inbound, store.Private} {
		// The inbound secrets go first, which closes the agent's routes.
		variables, err := st.Secrets.Read(ctx, name, shelf)
		for variable := range variables {
			err = errors.Join(err, st.Secrets.Delete(ctx, name, shelf, variable))
		}
		if err != nil {
			return err
		}
	}
	// The list of agents is filed under main, and is not main's own data.
	err := deleteItems(ctx, st.Table, name, func(item store.Item) bool {
		_, kind, _ := item.Split()
		return kind != "agents"
	})
	return errors.Join(err, st.Blobs.Purge(ctx, name+"/"))
}

func deleteItems(ctx context.Context, table store.Table, agent string, doomed func(store.Item) bool) error {
	var writes []store.Write
	err := table.Scan(ctx, agent+"/", func(item store.Item) error {
		if doomed(item) {
			writes = append(writes, store.Delete(item.Key))
		}
		return nil
	})
	// A transaction's size counts the items that it deletes.
	for batch := range slices.Chunk(writes, store.MaxCommitBytes/store.MaxItemBytes) {
		if err == nil {
			err = table.Commit(ctx, batch...)
		}
	}
	return err
}
