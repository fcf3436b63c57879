package tree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// maxCopied is the size of the largest file of which a copy is kept.
const maxCopied = 20 << 20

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

// HistoryOf does no I/O.
func HistoryOf(workspace sandbox.Workspace, place sandbox.Place, blobs store.Blobs) History {
	if archived, ok := workspace.(Archived); ok {
		return History{workspace, archived.Archive(), archived}
	}
	traits := workspace.Traits()
	prefix := path.Join(place.Agent, "checkpoints", place.Slug(), conversation.Digest(traits.Name+traits.Root)) + "/"
	return History{workspace: workspace, archive: Archive{Blobs: blobs, Prefix: prefix}}
}

// By returns the workspace with its changes put down to an author.
func (h History) By(author Author) sandbox.Workspace {
	if h.archived != nil {
		return h.archived.By(author)
	}
	return copied{h.workspace, h, author}
}

// copied brings the copy up to date before and after each change. If that fails, the change goes ahead unrecorded.
type copied struct {
	sandbox.Workspace
	history History
	author  Author
}

func (c copied) Run(ctx context.Context, command sandbox.Command) (sandbox.Outcome, error) {
	if c.history.copyAll(ctx, Author{}) == nil {
		// A command that was stopped halfway is one that people want to undo.
		defer c.history.copyAll(context.WithoutCancel(ctx), c.author) //nolint:errcheck // see the type
	}
	return c.Workspace.Run(ctx, command)
}

func (c copied) Write(ctx context.Context, files ...sandbox.File) error {
	var names []string
	for _, file := range files {
		names = append(names, c.Traits().Short(file.Path))
	}
	if c.history.copySome(ctx, names, Author{}) == nil {
		defer c.history.copySome(context.WithoutCancel(ctx), names, c.author) //nolint:errcheck // see the type
	}
	return c.Workspace.Write(ctx, files...)
}

func (h History) copyAll(ctx context.Context, author Author) error {
	infos, err := h.workspace.List(ctx, ".")
	if err != nil {
		return err
	}
	manifest, err := h.archive.Load(ctx)
	if err != nil {
		return err
	}
	changes := Entries{}
	for name := range manifest.Files {
		if !path.IsAbs(name) && !sandbox.Skipped(name) {
			changes[name] = nil
		}
	}
	slices.SortFunc(infos, func(a, b sandbox.Info) int { return cmp.Compare(a.Size, b.Size) })
	var wanted []string
	room := int64(sandbox.MaxFileBytes * 9 / 10)
	for _, info := range infos {
		if known := manifest.Files[info.Path]; known != nil && known.Stamp == info.Stamp {
			delete(changes, info.Path)
			continue
		}
		// A file that there is no room for is known only by its stamp.
		changes[info.Path] = &Entry{Size: info.Size, Hash: info.Stamp, Stamp: info.Stamp}
		if room -= info.Size; room >= 0 && info.Size <= maxCopied {
			wanted = append(wanted, info.Path)
		}
	}
	stored, err := h.store(ctx, wanted)
	if err != nil {
		return err
	}
	for name, entry := range stored {
		entry.Stamp, changes[name] = changes[name].Stamp, entry
	}
	return h.archive.Apply(ctx, changes, author)
}

func (h History) copySome(ctx context.Context, names []string, author Author) error {
	changes, err := h.store(ctx, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if changes[name] == nil {
			changes[name] = nil
		}
	}
	return h.archive.Apply(ctx, changes, author)
}

func (h History) store(ctx context.Context, names []string) (Entries, error) {
	files, err := h.workspace.Read(ctx, names...)
	if err != nil {
		return nil, err
	}
	return h.archive.Store(ctx, files)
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
		case !Same(current, edit.After) && !Same(current, edit.Before):
			list = &undone.ChangedSince
		case edit.Before == nil:
			list, changes[name] = &undone.Removed, nil
		case edit.Before.Size > 0 && edit.Before.Pack == "":
			list = &undone.NotKept
		default:
			changes[name] = edit.Before
		}
		*list = append(*list, name)
	}
	return undone, changes
}

func (h History) restore(ctx context.Context, changes Entries) error {
	var removals []sandbox.File
	batches := []Entries{{}}
	var size int64
	for name, entry := range changes {
		if entry == nil {
			removals = append(removals, sandbox.File{Path: name, Remove: true})
			continue
		}
		if size += entry.Size; size > sandbox.MaxFileBytes {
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
