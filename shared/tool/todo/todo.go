// Package todo is the tool with which the model keeps a session's task list.
package todo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/tool"
)

const (
	maxItems      = 256
	maxCharacters = 4000
	maxListBytes  = 200_000
)

type item struct {
	ID      string `json:"id,omitempty"`
	Content string `json:"content,omitempty"`
	Status  string `json:"status,omitempty" enum:"pending,in_progress,completed,cancelled"`
}

type arguments struct {
	Todos []item `json:"todos,omitempty"`
	Merge bool   `json:"merge,omitempty" jsonschema:"update items by id instead of replacing the list"`
}

// Lists keeps each session's list beside its journal.
type Lists struct{ Conversations *conversation.Store }

func (l Lists) key(session string) store.Key {
	return store.Key{Partition: l.Conversations.JournalPartition(session), Sort: "todo"}
}

// Tool returns the todo tool. Its write rides in the step's commit.
func (l Lists) Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: "todo", Toolset: "todo", Repeatable: true,
		Description: "Keep a task list for work of three or more steps. With no arguments, read it.",
	}, func(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
		var list []item
		var err error
		if in.Todos == nil || in.Merge {
			if list, _, err = store.Load[[]item](ctx, l.Conversations.Store.Table, l.key(call.Session.ID)); err != nil {
				return tool.Result{}, err
			}
		}
		if list, err = merge(list, in.Todos); err != nil {
			return tool.Result{}, err
		}
		counts := map[string]int{"total": len(list)}
		for _, it := range list {
			counts[it.Status]++
		}
		result, err := tool.JSON(struct {
			Todos   []item         `json:"todos"`
			Summary map[string]int `json:"summary"`
		}{append([]item{}, list...), counts})
		if in.Todos != nil {
			result.Writes = []store.Write{store.Put(store.Item{Key: l.key(call.Session.ID), Data: store.Encode(list)})}
		}
		return result, err
	})
}

func merge(list, changes []item) ([]item, error) {
	for _, change := range changes {
		at := slices.IndexFunc(list, func(it item) bool { return it.ID == change.ID })
		if at < 0 {
			at, list = len(list), append(list, item{ID: cmp.Or(change.ID, freeID(list)), Status: "pending"})
		}
		it := &list[at]
		it.Content = cmp.Or(strings.TrimSpace(change.Content), it.Content)
		it.Status = cmp.Or(strings.ToLower(strings.TrimSpace(change.Status)), it.Status)
		switch {
		case it.Content == "" || utf8.RuneCountInString(it.Content) > maxCharacters:
			return nil, fmt.Errorf("item %.40q needs content of 1 to %d characters", it.ID, maxCharacters)
		case !slices.Contains([]string{"pending", "in_progress", "completed", "cancelled"}, it.Status):
			return nil, fmt.Errorf("the status of item %.40q must be pending, in_progress, completed or cancelled", it.ID)
		case len(list) > maxItems:
			return nil, fmt.Errorf("a list may have %d items", maxItems)
		}
	}
	if len(store.Encode(list)) > maxListBytes {
		return nil, fmt.Errorf("a list may have %d bytes", maxListBytes)
	}
	return list, nil
}

func freeID(list []item) string {
	for n := len(list) + 1; ; n++ {
		if id := strconv.Itoa(n); !slices.ContainsFunc(list, func(it item) bool { return it.ID == id }) {
			return id
		}
	}
}

// Open describes a session's unfinished items, so that they can outlive compression.
func (l Lists) Open(ctx context.Context, session string) (string, error) {
	list, _, err := store.Load[[]item](ctx, l.Conversations.Store.Table, l.key(session))
	var lines []string
	for _, it := range list {
		if it.Status == "pending" || it.Status == "in_progress" {
			lines = append(lines, fmt.Sprintf("- %s (%s): %s", it.ID, it.Status, conversation.Title(it.Content)))
		}
	}
	if len(lines) == 0 {
		return "", err
	}
	return "Open items of your todo list:\n" + strings.Join(lines, "\n"), nil
}
