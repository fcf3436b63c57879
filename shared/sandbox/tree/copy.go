package tree

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
)

const (
	// MaxCopied is the size of the largest file of which a copy is kept.
	MaxCopied = 20 << 20
	// batchBytes is how much of a folder is in memory at once, but for one larger file.
	batchBytes = 4 << 20
)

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

// sift parts a folder's files into those that are copied and the rest. Where not all fit, the largest are left out.
func (h History) sift(infos []sandbox.Info) (kept, left []sandbox.Info) {
	slices.SortFunc(infos, func(a, b sandbox.Info) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Path, b.Path)) })
	room := h.archive.MaxBytes
	for _, info := range infos {
		if info.Size > min(MaxCopied, room) || approval.HoldsCredentials(info.Path) {
			left = append(left, info)
		} else {
			kept, room = append(kept, info), room-info.Size
		}
	}
	return kept, left
}

// Uncovered names the files that a rollback could not bring back, largest first, apart from those in sandbox.SkippedFolders.
// It fails with sandbox.ErrTooMany if no command's changes can be recorded.
func (h History) Uncovered(ctx context.Context) (names []string, _ error) {
	if h.archived != nil {
		return nil, nil
	}
	infos, err := h.workspace.List(ctx, ".")
	_, left := h.sift(infos)
	for _, info := range slices.Backward(left) {
		names = append(names, info.Path)
	}
	return names, err
}

// stampOnly stands for a file of which no copy is kept.
func stampOnly(info sandbox.Info) *Entry {
	return &Entry{Size: max(info.Size, 1), Hash: info.Stamp, Stamp: info.Stamp}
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
	current := func(info sandbox.Info, copied bool) bool {
		known := manifest.Files[info.Path]
		if known != nil && known.Stamp == info.Stamp && known.kept() == copied {
			delete(changes, info.Path)
			return true
		}
		return false
	}
	kept, left := h.sift(infos)
	for _, info := range left {
		if !current(info, false) {
			changes[info.Path] = stampOnly(info)
		}
	}
	stored := h.archive.depositor(manifest)
	for batch := range batches(slices.DeleteFunc(kept, func(info sandbox.Info) bool { return current(info, true) })) {
		files, err := h.workspace.Read(ctx, slices.Collect(maps.Keys(batch))...)
		if err != nil {
			return err
		}
		entries, err := stored.add(ctx, files)
		if err != nil {
			return err
		}
		for name, entry := range entries {
			entry.Stamp, changes[name] = batch[name].Stamp, entry
		}
	}
	return h.archive.Apply(ctx, changes, author)
}

// batches yields files in groups of about batchBytes, by path.
func batches(infos []sandbox.Info) func(func(map[string]sandbox.Info) bool) {
	return func(yield func(map[string]sandbox.Info) bool) {
		batch, size := map[string]sandbox.Info{}, int64(0)
		for i, info := range infos {
			batch[info.Path], size = info, size+info.Size
			if i == len(infos)-1 || size+infos[i+1].Size > batchBytes {
				if !yield(batch) {
					return
				}
				batch, size = map[string]sandbox.Info{}, 0
			}
		}
	}
}

func (h History) copySome(ctx context.Context, names []string, author Author) error {
	manifest, err := h.archive.Load(ctx)
	if err != nil {
		return err
	}
	changes, stored := Entries{}, h.archive.depositor(manifest)
	for _, name := range names {
		changes[name] = nil
		files, err := h.workspace.Read(ctx, name)
		if err != nil && !errors.Is(err, sandbox.ErrTooLarge) {
			return err
		}
		if err != nil || len(files) > 0 && (len(files[0].Data) > MaxCopied || approval.HoldsCredentials(name)) {
			infos, err := h.workspace.List(ctx, name)
			if err != nil || len(infos) != 1 {
				return err
			}
			changes[name] = stampOnly(infos[0])
			continue
		}
		entries, err := stored.add(ctx, files)
		if maps.Copy(changes, entries); err != nil {
			return err
		}
	}
	return h.archive.Apply(ctx, changes, author)
}
