package conversation

import (
	"context"
	"encoding/hex"
	"errors"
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

// StoreTainted is StoreResult for outside content that is in no entry of the session.
func (s *Store) StoreTainted(ctx context.Context, session, text, taint string) (id string, err error) {
	if _, err := s.Store.Blobs.Put(ctx, s.taintBlob(session, Digest(text)[:12]), []byte(taint), store.BlobCondition{}); err != nil {
		return "", fmt.Errorf("store a report: %w", err)
	}
	return s.StoreResult(ctx, session, text)
}

func (s *Store) taintBlob(session, id string) string {
	return s.SessionBlobs(session) + "result-" + id + "-taint"
}

// ResultTaint is what StoreTainted was given, and empty for any other result.
func (s *Store) ResultTaint(ctx context.Context, session, id string) (string, error) {
	blob, err := s.Store.Blobs.Get(ctx, s.taintBlob(session, id))
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return string(blob.Data), err
}
