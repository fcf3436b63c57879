package conversation

import (
	"context"
	"encoding/hex"
	"fmt"
	"path"
	"unicode/utf8"

	"talaria/shared/store"
)

// ResultPreview is how many characters of a stored result stay in the context.
const ResultPreview = 1500

// StoreResult keeps a text for read_result, and returns its id.
func (s *Store) StoreResult(ctx context.Context, session, text string) (id string, err error) {
	id = Digest(text)[:12]
	if _, err := s.Store.Blobs.Put(ctx, s.SessionBlobs(session)+"result-"+id, []byte(text), store.BlobCondition{}); err != nil {
		return "", fmt.Errorf("store a long tool result: %w", err)
	}
	return id, nil
}

// KeepResult stores a tool result that is too long for the context, and returns
// its start with the way to the rest. That is usable even if storing failed.
func (s *Store) KeepResult(ctx context.Context, session, text string) (preview string, err error) {
	rest := "The rest could not be stored."
	id, err := s.StoreResult(ctx, session, text)
	if err == nil {
		rest = fmt.Sprintf(`Read on with read_result: {"id":%q,"offset":%d}.`, id, ResultPreview)
	}
	return fmt.Sprintf("%.*s…\n\n[These are the first %d of %d characters. %s]", ResultPreview, text, ResultPreview, utf8.RuneCountInString(text), rest), err
}

// Result reads back what was stored for a session, or returns store.ErrNotFound.
func (s *Store) Result(ctx context.Context, session, id string) (string, error) {
	if _, err := hex.DecodeString(id); err != nil {
		return "", store.ErrNotFound
	}
	blob, err := s.Store.Blobs.Get(ctx, s.SessionBlobs(session)+"result-"+id)
	return string(blob.Data), err
}

// CopyResults lets a copy of a session read on in the results that the original stored.
func (s *Store) CopyResults(ctx context.Context, from, to string) error {
	stored, err := s.Store.Blobs.List(ctx, s.SessionBlobs(from)+"result-")
	for _, info := range stored {
		blob, err := s.Store.Blobs.Get(ctx, info.Name)
		if err == nil {
			_, err = s.Store.Blobs.Put(ctx, s.SessionBlobs(to)+path.Base(info.Name), blob.Data, store.BlobCondition{})
		}
		if err != nil {
			return fmt.Errorf("copy a long tool result: %w", err)
		}
	}
	return err
}
