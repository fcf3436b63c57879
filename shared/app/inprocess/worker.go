// Package inprocess runs the turns of the conversations that a command has started, so that it needs no server.
package inprocess

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
)

// Worker answers the doorbells of the conversations that it was given, and of their subagents.
type Worker struct {
	Database *embedded.DB
	Agent    string
	// Slots is how many conversations it works on at once, or zero for the default. A batch's get half of them.
	Slots int
	Log   *slog.Logger

	mu    sync.Mutex
	hosts map[string]*agent.Host
}

// Take has host work on a conversation, and on all whose ids continue its own after a colon.
func (w *Worker) Take(conversation string, host *agent.Host) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hosts == nil {
		w.hosts = map[string]*agent.Host{}
	}
	w.hosts[conversation+":"] = host
}

func (w *Worker) hostOf(bell store.Doorbell) *agent.Host {
	w.mu.Lock()
	defer w.mu.Unlock()
	for prefix, host := range w.hosts {
		if bell.Agent == w.Agent && strings.HasPrefix(bell.Conversation+":", prefix) {
			return host
		}
	}
	return nil
}

// While serves for as long as do runs. Whatever is unfinished then stays stored.
func (w *Worker) While(ctx context.Context, do func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		stop(w.Database.Serve(ctx, embedded.Handlers{
			Takes: func(bell store.Doorbell) bool { return w.hostOf(bell) != nil }, Doorbell: w.work, Workers: w.Slots, Log: w.Log,
		}))
	}()
	err := do(ctx)
	stop(nil)
	<-served
	return err
}

// work also wakes a turn that parks for a while, since timers are fired by `talaria serve`, which need not be running.
func (w *Worker) work(ctx context.Context, bell store.Doorbell) error {
	host := w.hostOf(bell)
	if err := host.Work(ctx, bell); err != nil {
		return err
	}
	parts, err := host.Agent(ctx, bell.Agent)
	if err != nil {
		return err
	}
	now, err := parts.Conversations.Load(ctx, bell.Conversation)
	if err == nil && now.Turn != nil && now.Turn.Wait != nil {
		time.AfterFunc(time.Until(now.Turn.Wait.Until), func() {
			_ = parts.Conversations.Ring(context.WithoutCancel(ctx), bell.Conversation) // The command may have ended.
		})
	}
	return err
}
