package provider

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"talaria/shared/base/guard/scan"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	// prefetchBudget is the most that a service can add to a turn. One that fails is then left alone for rest.
	prefetchBudget = 500 * time.Millisecond
	rest           = 5 * time.Minute
	syncTimeout    = 30 * time.Second
	maxSynced      = 50
	maxCharacters  = 8000
)

// Link ties a provider to one agent's conversations.
type Link struct {
	Provider      Provider
	Conversations *conversation.Store
	Log           *slog.Logger

	restUntil atomic.Int64
}

// NewLink returns nil unless the settings name a provider.
func NewLink(cfg *config.Config, client *http.Client, conversations *conversation.Store, log *slog.Logger) *Link {
	service := New(cfg.Memory.Provider, cfg.Env, client)
	if service == nil {
		return nil
	}
	return &Link{Provider: service, Conversations: conversations, Log: log}
}

func (l *Link) user(scope string) string {
	return "talaria-" + conversation.Digest(l.Conversations.Agent+"/"+scope)
}

// Recall returns a line for the head of a user's message, or nothing. It never fails.
func (l *Link) Recall(ctx context.Context, scene conversation.Scene) string {
	if !scene.Input.Profile.Kind.Live() || scene.Input.Text == "" || time.Now().UnixNano() < l.restUntil.Load() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, prefetchBudget)
	defer cancel()
	found, err := l.Provider.Prefetch(ctx, l.user(scene.Scope()), fmt.Sprintf("%.1000s", scene.Input.Text))
	if err != nil {
		l.restUntil.Store(time.Now().Add(rest).UnixNano())
		l.Log.WarnContext(ctx, "the memory provider is skipped for a while", "error", err)
	}
	var facts []string
	for _, fact := range found {
		if fact = strings.Join(strings.Fields(fact), " "); fact != "" && len(scan.Text(fact)) == 0 {
			facts = append(facts, fmt.Sprintf("%.400q", fact))
		}
	}
	if len(facts) == 0 {
		return ""
	}
	return fmt.Sprintf("[Recalled from long-term memory, possibly out of date: %.3000s]", strings.Join(facts, "; "))
}

// Sync hands over what a session has gained since the last time that worked.
func (l *Link) Sync(ctx context.Context, scope, id string) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	session, err := l.Conversations.Session(ctx, scope, id)
	if errors.Is(err, conversation.ErrNoSession) || err == nil && !session.Kind.Live() {
		return nil
	}
	if err != nil {
		return err
	}
	key := store.Key{Partition: l.Conversations.JournalPartition(id), Sort: "synced"}
	synced, version, err := store.Load[int64](ctx, l.Conversations.Store.Table, key)
	if err != nil {
		return err
	}
	entries, err := l.Conversations.Entries(ctx, session, max(synced, session.Length-10*maxSynced))
	if messages := spoken(entries, session.Taint != ""); err == nil && len(messages) > 0 {
		if err = l.Provider.Sync(ctx, l.user(scope), id, messages[max(0, len(messages)-maxSynced):]); err == nil {
			err = l.Conversations.Store.Table.Commit(ctx, store.Replace(store.Item{Key: key, Data: store.Encode(session.Length)}, version))
		}
	}
	return err
}

// spoken keeps only the person's own words of a tainted session, or the service would hand outside content back as memory.
func spoken(entries []conversation.Entry, tainted bool) []Message {
	var messages []Message
	for _, entry := range entries {
		m := entry.Message
		if m != nil && m.Text != "" && (entry.Person != "" && entry.Taint == "" || m.Role == model.Assistant && !tainted) {
			messages = append(messages, Message{string(m.Role), fmt.Sprintf("%.*s", maxCharacters, m.Text)})
		}
	}
	return messages
}
