package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"talaria/shared/engine/attachment"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/sandbox"
	"talaria/shared/sandbox/tree"
	"talaria/shared/state/conversation"
	"talaria/shared/tool/delegate"
	"talaria/shared/tool/files"
	"talaria/shared/tool/terminal"
)

// Workspace returns a scene's shell and files. It does no I/O. What is changed through it is not for /rollback.
func (a *Agent) Workspace(scene conversation.Scene) sandbox.Workspace { return a.workspace(scene) }

func (b *builder) sandbox() {
	backend, settings := b.backend(), b.Config.Terminal
	b.workspace = func(scene conversation.Scene) sandbox.Workspace { return backend(b.place(scene)) }
	b.shell = terminal.Shell{
		Open: b.recorded, Gate: b.Approvals, Secrets: b.Config.SandboxSecrets(),
		Timeout: time.Duration(settings.Timeout) * time.Second, AllowUnconfined: b.Config.Trusted && settings.AllowUnconfined,
	}
	b.tools = slices.Concat(b.tools, b.shell.Tools(), files.Files{Open: b.recorded, Gate: b.Approvals}.Tools())
	b.commands = append(b.commands, command.Rollback(b.history, b.Config.Location()))
	b.prompts.Context = append(b.prompts.Context, b.describeWorkspace)

	b.Attachments = &attachment.Receiver{Senders: b.Outbox.Senders, Open: b.Workspace}
	b.Engine.Prefaces = append(b.Engine.Prefaces, b.Attachments.Preface)
	// It comes first, because others pass the reply on, files and all.
	dispatcher := attachment.Dispatcher{Conversations: b.Conversations, Open: b.Workspace}
	b.Engine.Finishers = append([]turn.Finisher{dispatcher.Finish}, b.Engine.Finishers...)
}

// place grants the terminal's folders to the work that was asked for there.
func (b *builder) place(scene conversation.Scene) sandbox.Place {
	place := sandbox.Place{Agent: b.Config.Agent, Scope: scene.Scope(), DiskBytes: int64(b.Config.Terminal.DiskMB) << 20}
	elsewhere := []conversation.Kind{conversation.Direct, conversation.Group, conversation.Job}
	if place.Scope == conversation.PersonScope(conversation.OwnerPerson) && !slices.Contains(elsewhere, scene.Input.Profile.Kind) {
		place.Workdirs = b.options.Workdirs
	}
	return place
}

func (b *builder) history(scene conversation.Scene) tree.History {
	return tree.HistoryOf(b.Workspace(scene), b.place(scene), b.Store.Blobs)
}

// recorded is the workspace with its changes put down to the turn; a subagent's go to its parent's.
func (b *builder) recorded(scene conversation.Scene) sandbox.Workspace {
	if !b.Config.Checkpoints.Enabled {
		return b.Workspace(scene)
	}
	labels := scene.Input.Profile.Labels
	return b.history(scene).By(tree.Author{
		Conversation: cmp.Or(labels[delegate.ConversationLabel], scene.Conversation), Turn: cmp.Or(labels[delegate.TurnLabel], scene.Input.ID),
	})
}

func (b *builder) describeWorkspace(_ context.Context, scene conversation.Scene) (string, error) {
	traits := b.Workspace(scene).Traits()
	text := fmt.Sprintf("Your workspace is %s, in the %s sandbox. %s To send the user a file, put MEDIA:path on a line of your reply.", traits.Root, traits.Name, traits.Hint)
	if secrets := b.Config.SandboxSecrets(); len(secrets) > 0 && scene.Scope() == conversation.PersonScope(conversation.OwnerPerson) {
		text += " Commands get these secret variables: " + strings.Join(slices.Sorted(maps.Keys(secrets)), ", ") + "."
	}
	return text, nil
}
