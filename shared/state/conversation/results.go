package conversation

import (
	"context"
	"encoding/hex"
	"fmt"
	"unicode/utf8"

	"talaria/shared/store"
)

// ResultPreview is how many characters of a stored result stay in the context.
const ResultPreview = 1500

// KeepResult stores a tool result that is too long for the context, and returns
// its start with the way to the rest. That is usable even if storing failed.
func (s *Store) KeepResult(ctx context.Context, session, text string) (preview string, err error) {
	id := Digest(text)[:12]
	rest := fmt.Sprintf(`Read on with read_result: {"id":%q,"offset":%d}.`, id, ResultPreview)
	if _, err = s.Blobs.Put(ctx, s.SessionBlobs(session)+"result-"+id, []byte(text), store.BlobCondition{}); err != nil {
		rest, err = "The rest could not be stored.", fmt.Errorf("store a long tool result: %w", err)
	}
	return fmt.Sprintf("%.*s…\n\n[These are the first %d of %d characters. %s]", ResultPreview, text, ResultPreview, utf8.RuneCountInString(text), rest), err
}

// Result reads back what KeepResult stored for a session, or returns store.ErrNotFound.
func (s *Store) Result(ctx context.Context, session, id string) (string, error) {
	if _, err := hex.DecodeString(id); err != nil {
		return "", store.ErrNotFound
	}
	blob, err := s.Blobs.Get(ctx, s.SessionBlobs(session)+"result-"+id)
	return string(blob.Data), err
}
