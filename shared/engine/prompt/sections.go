package prompt

import (
	"context"

	"talaria/shared/channel"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
)

// Platform is the section that says how replies are shown.
func Platform(traits func(platform string) channel.Traits) Section {
	return func(_ context.Context, scene conversation.Scene) (string, error) {
		return traits(scene.Input.From.Platform).Hint, nil
	}
}

// Memory is the section with a scope's two memory files. A subagent gets none.
func Memory(store *memory.Store) Section {
	return func(ctx context.Context, scene conversation.Scene) (string, error) {
		if scene.Input.Profile.Kind == conversation.Subagent {
			return "", nil
		}
		snapshot, err := store.Read(ctx, scene.Scope())
		return paragraphs(snapshot.Notes.Block(), snapshot.User.Block()), err
	}
}
