package tree

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// Archived is a workspace that is an Archive already, and so needs no copy.
type Archived interface {
	Archive() Archive
	// By returns the workspace with its changes put down to an author.
	By(Author) sandbox.Workspace
}

// History records what turns do to a workspace, and undoes it.
type History struct {
	workspace sandbox.Workspace
	archive   Archive
	archived  Archived
}

// HistoryOf does no I/O. A copy holds at most maxBytes of the files as they are, and as much again of their earlier versions.
func HistoryOf(workspace sandbox.Workspace, place sandbox.Place, blobs store.Blobs, maxBytes int64) History {
	if archived, ok := workspace.(Archived); ok {
		return History{workspace, archived.Archive(), archived}
	}
	traits := workspace.Traits()
	prefix := path.Join(place.Agent, "checkpoints", place.Slug(), conversation.Digest(traits.Name+traits.Root)) + "/"
	return History{workspace: workspace, archive: Archive{Blobs: blobs, Prefix: prefix, MaxBytes: maxBytes}}
}

// By returns the workspace with its changes put down to an author.
func (h History) By(author Author) sandbox.Workspace {
	if h.archived != nil {
		return h.archived.By(author)
	}
	return copied{h.workspace, h, author}
}

// Checkpoints lists those that have been kept, newest first.
func (h History) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	manifest, err := h.archive.Load(ctx)
	slices.Reverse(manifest.Checkpoints)
	return manifest.Checkpoints, err
}

// Undone names the files of a checkpoint by what became of them.
type Undone struct {
	Restored, Removed []string
	// ChangedSince were left alone, and so were those of which no copy was kept.
	ChangedSince, NotKept []string
}

// Undo puts back each file that is still as the turn left it. It is safe to repeat.
func (h History) Undo(ctx context.Context, checkpoint Checkpoint, by string) (Undone, error) {
	names := slices.Sorted(maps.Keys(checkpoint.Edits))
	if h.archived == nil {
		if err := h.refresh(ctx, names); err != nil {
			return Undone{}, err
		}
	}
	manifest, err := h.archive.Load(ctx)
	if err != nil {
		return Undone{}, err
	}
	undone, changes := plan(checkpoint, names, manifest.Files)
	if h.archived == nil {
		if err := h.restore(ctx, changes); err != nil {
			return Undone{}, err
		}
	}
	_, err = h.archive.update(ctx, func(m *Manifest) error {
		for i := range m.Checkpoints {
			if c := &m.Checkpoints[i]; c.Author == checkpoint.Author && c.UndoneBy == "" {
				c.UndoneBy = by
			}
		}
		return m.apply(changes, Author{})
	})
	return undone, err
}

// refresh notices what has changed behind the copy's back, which a listing alone may not cover.
func (h History) refresh(ctx context.Context, names []string) error {
	err := h.copyAll(ctx, Author{})
	if err == nil {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !path.IsAbs(name) })
	} else if !errors.Is(err, sandbox.ErrTooMany) {
		return err
	}
	return h.copySome(ctx, names, Author{})
}

func plan(checkpoint Checkpoint, names []string, now Entries) (Undone, Entries) {
	var undone Undone
	changes := Entries{}
	for _, name := range names {
		edit, list := checkpoint.Edits[name], &undone.Restored
		switch current := withoutFolder(now[name]); {
		case !sameContent(current, edit.After) && !sameContent(current, edit.Before):
			list = &undone.ChangedSince
		case edit.Before == nil:
			list, changes[name] = &undone.Removed, nil
		case !edit.Before.kept():
			list = &undone.NotKept
		default:
			changes[name] = edit.Before
		}
		*list = append(*list, name)
	}
	return undone, changes
}

// sameContent overlooks modes, which the first release's copies did not keep.
func sameContent(a, b *Entry) bool { return a == b || a != nil && b != nil && a.Hash == b.Hash }

func (h History) restore(ctx context.Context, changes Entries) error {
	var removals []sandbox.File
	batches := []Entries{{}}
	var size int64
	for name, entry := range changes {
		if entry == nil {
			removals = append(removals, sandbox.File{Path: name, Remove: true})
			continue
		}
		if size += entry.Size; size > batchBytes {
			batches, size = append(batches, Entries{}), entry.Size
		}
		batches[len(batches)-1][name] = entry
	}
	if err := h.workspace.Write(ctx, removals...); err != nil {
		return err
	}
	for _, batch := range batches {
		files, err := h.archive.Read(ctx, batch)
		if err == nil {
			err = h.workspace.Write(ctx, files...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
