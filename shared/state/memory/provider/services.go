package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"talaria/shared/state/conversation"
)

// results is how both Mem0 and Supermemory answer a search.
type results struct {
	Results []struct{ Memory, Chunk string }
}

func (r results) texts() []string {
	var texts []string
	for _, result := range r.Results {
		texts = append(texts, cmp.Or(result.Memory, result.Chunk))
	}
	return texts
}

type mem0 struct{ api }

func (m mem0) Prefetch(ctx context.Context, user, message string) ([]string, error) {
	found, err := post[results](ctx, m.api, "/v3/memories/search/", struct {
		Query   string            `json:"query"`
		Filters map[string]string `json:"filters"`
		TopK    int               `json:"top_k"`
	}{message, map[string]string{"user_id": user}, recalled})
	return found.texts(), err
}

func (m mem0) Sync(ctx context.Context, user, _ string, messages []Message) error {
	_, err := post[ignored](ctx, m.api, "/v3/memories/add/", struct {
		Messages []Message `json:"messages"`
		User     string    `json:"user_id"`
	}{messages, user})
	return err
}

type supermemory struct{ api }

func (s supermemory) Prefetch(ctx context.Context, user, message string) ([]string, error) {
	found, err := post[results](ctx, s.api, "/ns/"+user+"/search", struct {
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}{message, recalled})
	return found.texts(), err
}

func (s supermemory) Sync(ctx context.Context, user, session string, messages []Message) error {
	var text strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&text, "%s: %s\n", message.Role, message.Content)
	}
	_, err := post[ignored](ctx, s.api, "/ns/"+user+"/document", map[string]string{"content": text.String(), "id": conversation.Digest(session + text.String())})
	return err
}

// honcho gives each user a workspace, so that nothing derived from one reaches another.
type honcho struct{ api }

func (h honcho) Prefetch(ctx context.Context, user, message string) ([]string, error) {
	found, err := post[struct{ Representation string }](ctx, h.api, "/v3/workspaces/"+user+"/peers/user/representation", struct {
		Query string `json:"search_query"`
		Most  int    `json:"max_conclusions"`
	}{message, 2 * recalled})
	return strings.Split(found.Representation, "\n"), err
}

func (h honcho) Sync(ctx context.Context, user, session string, messages []Message) error {
	type named struct {
		ID string `json:"id"`
	}
	var body struct {
		Messages []map[string]string `json:"messages"`
	}
	for _, message := range messages {
		body.Messages = append(body.Messages, map[string]string{"peer_id": message.Role, "content": message.Content})
	}
	sessions := "/v3/workspaces/" + user + "/sessions"
	_, err := post[ignored](ctx, h.api, "/v3/workspaces", named{user})
	if err == nil {
		_, err = post[ignored](ctx, h.api, sessions, named{session})
	}
	if err == nil {
		_, err = post[ignored](ctx, h.api, sessions+"/"+session+"/messages", body)
	}
	return err
}
