package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory/provider"
	"talaria/shared/state/recall"
	"talaria/shared/store"
	"talaria/shared/tool/history"
)

func (b *builder) recall() {
	b.Recall = &recall.Index{Conversations: b.Conversations, Cache: b.cacheDir()}
	b.tools = append(b.tools, history.Searcher{Index: b.Recall, Models: b.Models}.Tool())
	b.Engine.Finishers = append(b.Engine.Finishers, func(_ context.Context, ending *turn.Ending) error {
		if ending.Session.Length > 0 && !ending.Input.Profile.Kind.Background() {
			ending.Writes = append(ending.Writes, b.Recall.Mark(&ending.Session))
		}
		return nil
	})
	b.lastly = append(b.lastly, func() { b.Engine.Commands = indexedCommands{b.Engine.Commands, b.Recall} })
	b.afterTurn(func(ctx context.Context, event store.Event) error { return b.Recall.Refresh(ctx, event.Scope) })
	if b.Config.Memory.RecallOnStart {
		b.Engine.Prefaces = append(b.Engine.Prefaces, b.recallOnStart)
	}
	if service := provider.New(b.Config.Memory.Provider, b.Config.Env, cmp.Or(b.options.HTTP, b.Config.ServiceClient())); service != nil {
		b.memoryProvider(&provider.Link{Provider: service, Conversations: b.Conversations, Log: b.Log})
	}
}

// indexedCommands tells the index of a command that changed the journal, as /undo does, since no turn need follow.
type indexedCommands struct {
	turn.Commands
	index *recall.Index
}

func (c indexedCommands) Lookup(name string) turn.Command {
	command := c.Commands.Lookup(name)
	run := command.Run
	command.Run = func(ctx context.Context, control *turn.Control) (string, error) {
		before := control.Scene().Session
		reply, err := run(ctx, control)
		if after := control.Scene().Session; after.ID == before.ID && after.Length > before.Length {
			control.Write(c.index.Mark(&after))
		}
		return reply, err
	}
	return command
}

func (b *builder) cacheDir() string {
	return cmp.Or(b.Config.Folders.Cache, b.options.Cache, filepath.Join(os.TempDir(), "talaria-cache"))
}

func (b *builder) afterTurn(listen func(context.Context, store.Event) error) {
	b.listeners = append(b.listeners, func(ctx context.Context, event store.Event) error {
		if event.Type != store.TurnCompleted {
			return nil
		}
		return listen(ctx, event)
	})
}

func (b *builder) memoryProvider(link *provider.Link) {
	b.Engine.Prefaces = append(b.Engine.Prefaces, func(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
		return turn.Addition{Text: link.Recall(ctx, scene)}, nil
	})
	b.afterTurn(func(ctx context.Context, event store.Event) error {
		if err := link.Sync(ctx, event.Scope, event.Session); err != nil {
			b.Log.WarnContext(ctx, "the memory provider will be caught up after the next turn", "error", err)
		}
		return nil
	})
}

func (a *Agent) recallOnStart(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	if scene.Session.Turns > 1 || !scene.Input.Profile.Kind.Live() {
		return turn.Addition{}, nil
	}
	hits, err := a.Recall.Search(ctx, scene.Scope(), recall.Search{Query: scene.Input.Text, Except: scene.Session.ID})
	if err != nil {
		a.Log.WarnContext(ctx, "past sessions were not recalled", "error", err)
	}
	var addition turn.Addition
	for _, hit := range hits {
		line := fmt.Sprintf("[Perhaps related, from session %s of %s: %q]", hit.SessionID, hit.StartedAt.Format(time.DateOnly), hit.Excerpt)
		addition.Text, addition.Taint = strings.TrimSpace(addition.Text+"\n"+line), cmp.Or(addition.Taint, hit.Taint)
	}
	return addition, nil
}
