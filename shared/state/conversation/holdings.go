package conversation

import (
	"context"
	"strings"

	"talaria/shared/store"
)

// Threads are conversations: some by id, and all whose id is one of Families and one more part.
type Threads struct{ IDs, Families []string }

func (t Threads) has(id string) bool {
	return store.Holdings{Partitions: t.IDs, Families: t.Families}.Has(store.Key{Partition: id})
}

// ThreadsOf returns the conversations of a person's sessions, and of their direct chats on some platforms.
func ThreadsOf(person string, sessions []Session, platforms []string) Threads {
	scope := PersonScope(person)
	threads := Threads{IDs: []string{scope}}
	for _, platform := range platforms {
		threads.Families = append(threads.Families, scope+":"+platform+":")
	}
	for _, session := range sessions {
		if session.Kind != Review && session.Conversation != "" { // All scopes' reviews share one conversation.
			threads.IDs = append(threads.IDs, session.Conversation)
		}
	}
	return threads
}

// Holdings names a scope's sessions, and all that its conversations keep.
func (s *Store) Holdings(ctx context.Context, scope string, sessions []Session, threads Threads) (store.Holdings, error) {
	held := store.Holdings{Partitions: []string{store.Partition(s.Agent, "sessions", scope), store.Partition(s.Agent, ExpiryKind, scope)}}
	for _, session := range sessions {
		held.Partitions, held.Folders = append(held.Partitions, s.JournalPartition(session.ID)), append(held.Folders, s.SessionBlobs(session.ID))
	}
	root := s.Agent + "/conversations/"
	for _, id := range threads.IDs {
		held.Partitions, held.Folders = append(held.Partitions, s.HeadKey(id).Partition), append(held.Folders, root+id+"/")
	}
	for _, family := range threads.Families {
		held.Families = append(held.Families, s.HeadKey(family).Partition)
	}
	blobs, err := s.Store.Blobs.List(ctx, root)
	if err != nil {
		return held, err
	}
	for _, blob := range blobs {
		if id, _, _ := strings.Cut(strings.TrimPrefix(blob.Name, root), "/"); threads.has(id) {
			held.Folders = append(held.Folders, root+id+"/")
		}
	}
	failed, err := s.Undelivered(ctx, "")
	for _, reply := range failed {
		if threads.has(reply.Conversation) {
			held.Keys = append(held.Keys, reply.key)
		}
	}
	return held, err
}
