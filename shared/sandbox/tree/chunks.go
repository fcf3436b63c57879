package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/restic/chunker"

	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/store"
)

// In a copy, a large file is cut where its content says, and each chunk is a blob named by its hash.
// So a small change, wherever in the file, stores one small chunk.
const (
	minChunk, maxChunk, chunkBits = 64 << 10, 1 << 20, 17
	// cutter is any irreducible polynomial. With another, every file would be stored anew.
	cutter = chunker.Pol(0x3DA3358B4DC173)
)

// Chunk is one part of a large file.
type Chunk struct {
	Hash string `json:"hash"`
	Size int64  `json:"size"`
}

func (a Archive) chunkBlob(hash string) string { return a.Prefix + "chunks/" + hash }

// depositor stores contents that an archive does not have yet.
type depositor struct {
	archive Archive
	// contents are by hash.
	contents map[string]*Entry
	chunks   map[string]bool
}

func (a Archive) depositor(manifest Manifest) depositor {
	d := depositor{a, map[string]*Entry{}, map[string]bool{}}
	// The first release copied credentials too. Their packs are left to fall out of use.
	spoiled := map[string]bool{}
	for name, entry := range manifest.Files {
		spoiled[entry.Pack] = entry.Pack != "" && (spoiled[entry.Pack] || approval.HoldsCredentials(name))
	}
	for entry := range manifest.inUse {
		if entry.kept() && !spoiled[entry.Pack] {
			d.contents[entry.Hash] = entry
		}
		for _, chunk := range entry.Chunks {
			d.chunks[chunk.Hash] = true
		}
	}
	return d
}

// add returns the changes that the files make.
func (d depositor) add(ctx context.Context, files []sandbox.File) (Entries, error) {
	changes := Entries{}
	var small []sandbox.File
	for _, file := range files {
		entry := entryOf(file)
		var err error
		switch known := d.contents[entry.Hash]; {
		case known != nil:
			entry.Pack, entry.Offset, entry.Chunks = known.Pack, known.Offset, known.Chunks
		case len(file.Data) > 2*minChunk:
			entry.Chunks, err = d.cut(ctx, file.Data)
		default:
			small = append(small, file)
		}
		if changes[file.Path] = entry; err != nil {
			return nil, err
		}
	}
	packed, err := d.archive.Store(ctx, small)
	maps.Copy(changes, packed)
	return changes, err
}

func (d depositor) cut(ctx context.Context, data []byte) (chunks []Chunk, _ error) {
	pieces, buffer := chunker.New(bytes.NewReader(data), cutter, chunker.WithBoundaries(minChunk, maxChunk), chunker.WithAverageBits(chunkBits)), make([]byte, maxChunk)
	for {
		piece, err := pieces.Next(buffer)
		if errors.Is(err, io.EOF) {
			return chunks, nil
		}
		sum := sha256.Sum256(piece.Data)
		chunk := Chunk{Hash(sum[:]), int64(piece.Length)}
		if err == nil && !d.chunks[chunk.Hash] {
			_, err = d.archive.Blobs.Put(ctx, d.archive.chunkBlob(chunk.Hash), piece.Data, store.BlobCondition{})
		}
		if err != nil {
			return nil, fmt.Errorf("store files: %w", err)
		}
		d.chunks[chunk.Hash], chunks = true, append(chunks, chunk)
	}
}

func (a Archive) joinChunks(ctx context.Context, entry *Entry) ([]byte, error) {
	data := make([]byte, 0, entry.Size)
	for _, chunk := range entry.Chunks {
		blob, err := a.Blobs.Get(ctx, a.chunkBlob(chunk.Hash))
		if err != nil {
			return nil, err
		}
		data = append(data, blob.Data...)
	}
	return data, nil
}

// retireChunks is retire for chunks. No URL points at them, so they need only outlast a copy that is under way.
func (m *Manifest) retireChunks(now time.Time) []string {
	used := map[string]bool{}
	for entry := range m.inUse {
		for _, chunk := range entry.Chunks {
			used[chunk.Hash] = true
		}
	}
	if m.Chunks == nil {
		m.Chunks = map[string]time.Time{}
	}
	return retireUnused(m.Chunks, used, now, 2*time.Minute)
}

// bound drops the oldest checkpoints until the earlier versions that they need fit in limit. The newest is always kept.
func (m *Manifest) bound(limit int64) {
	counted := map[string]bool{}
	weigh := func(entry *Entry) (size int64) {
		parts := entry.Chunks
		if entry.Pack != "" {
			parts = []Chunk{{entry.Hash, entry.Size}}
		}
		for _, part := range parts {
			if !counted[part.Hash] {
				counted[part.Hash], size = true, size+part.Size
			}
		}
		return size
	}
	for _, entry := range m.Files {
		weigh(entry)
	}
	for i := len(m.Checkpoints) - 1; i >= 0; i-- {
		for _, edit := range m.Checkpoints[i].Edits {
			if edit.Before != nil {
				limit -= weigh(edit.Before)
			}
		}
		if limit < 0 {
			m.Checkpoints = m.Checkpoints[min(i+1, len(m.Checkpoints)-1):]
			return
		}
	}
}
