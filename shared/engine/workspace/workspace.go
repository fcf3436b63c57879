// Package workspace decides which shell and files a turn gets, and tells the model of them.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/sandbox"
	"talaria/shared/sandbox/tree"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/tool/delegate"
)

// Workspaces are those of one agent.
type Workspaces struct {
	Config  *config.Config
	Backend sandbox.Backend
	Blobs   store.Blobs
	// Workdirs are the folders that a terminal was granted, the current one first.
	Workdirs []string
}

// Open returns a scene's shell and files. It does no I/O. What is changed through it is not for /rollback.
func (w Workspaces) Open(scene conversation.Scene) sandbox.Workspace {
	return w.Backend(w.place(scene))
}

// place grants the terminal's folders to the work that was asked for there.
func (w Workspaces) place(scene conversation.Scene) sandbox.Place {
	place := sandbox.Place{Agent: w.Config.Agent, Scope: scene.Scope(), DiskBytes: int64(w.Config.Terminal.DiskMB) << 20}
	elsewhere := []conversation.Kind{conversation.Direct, conversation.Group, conversation.Job}
	if place.Scope == conversation.PersonScope(conversation.OwnerPerson) && !slices.Contains(elsewhere, scene.Input.Profile.Kind) {
		place.Workdirs = w.Workdirs
	}
	return place
}

// History is the record of the changes to a scene's files.
func (w Workspaces) History(scene conversation.Scene) tree.History {
	return tree.HistoryOf(w.Open(scene), w.place(scene), w.Blobs, int64(w.Config.Checkpoints.MaxTotalSizeMB)<<20)
}

// Recorded is the workspace with its changes put down to the turn; a subagent's go to its parent's.
func (w Workspaces) Recorded(scene conversation.Scene) sandbox.Workspace {
	if !w.Config.Checkpoints.Enabled {
		return w.Open(scene)
	}
	labels := scene.Input.Profile.Labels
	return w.History(scene).By(tree.Author{
		Conversation: cmp.Or(labels[delegate.ConversationLabel], scene.Conversation), Turn: cmp.Or(labels[delegate.TurnLabel], scene.Input.ID),
	})
}

// Unrecoverable tells a person, before a deletion, what /rollback would not bring back. It is empty if it would bring back all.
func (w Workspaces) Unrecoverable(ctx context.Context, scene conversation.Scene) string {
	const named = 5
	if !w.Config.Checkpoints.Enabled {
		return "Checkpoints are off, so /rollback could not undo it."
	}
	names, err := w.History(scene).Uncovered(ctx)
	switch {
	case errors.Is(err, sandbox.ErrTooMany):
		return fmt.Sprintf("This folder has %v, so /rollback could not undo it.", sandbox.ErrTooMany)
	case len(names) == 0:
		return ""
	case len(names) > named:
		names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
	}
	return "/rollback keeps no copy of credentials or of what is too large, so it could not bring these back:\n" + approval.Show(strings.Join(names, "\n"))
}

// Describe is a section of the system prompt.
func (w Workspaces) Describe(_ context.Context, scene conversation.Scene) (string, error) {
	traits := w.Open(scene).Traits()
	text := fmt.Sprintf("Your workspace is %s, in the %s sandbox, on %s. %s", traits.Root, traits.Name, system(traits), traits.Describe())
	if secrets := w.Config.SandboxSecrets(); len(secrets) > 0 && scene.Scope() == conversation.PersonScope(conversation.OwnerPerson) {
		text += " Commands get these secret variables: " + strings.Join(slices.Sorted(maps.Keys(secrets)), ", ") + "."
	}
	return text, nil
}

func system(traits sandbox.Traits) string {
	switch {
	case traits.Name == "ssh":
		return "another machine"
	case traits.Name == "local" && runtime.GOOS == "darwin":
		return "macOS"
	default:
		return "Linux"
	}
}
