package simulation

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

// label finds the name that a script gives a call, such as "tools 1/0/2".
var label = regexp.MustCompile(`\w+ [\w /-]*/\d+/\d+`)

func (w *world) checkPairs(messages []model.Message) {
	open := 0
	for _, message := range messages {
		if message.Role == model.Tool {
			open--
		}
		if open < 0 || open > 0 && message.Role != model.Tool {
			w.violate("the model was shown calls and results that do not pair up")
			return
		}
		open += len(message.Calls)
	}
}

// checkReplies wants one answer to each message, and no unmarked second copy of anything.
func (w *world) checkReplies() {
	conversations := &conversation.Store{Agent: agentName, Store: w.store.Store}
	undelivered, _ := conversations.Undelivered(context.Background(), chat)
	unmarked, endings := map[string]int{}, map[string]map[string]bool{}
	for _, message := range w.sent {
		if message.Kind != messaging.Preview && !message.Repeat && message.Replace == "" && !w.traits.Idempotent {
			if unmarked[message.Key]++; unmarked[message.Key] > 1 {
				w.violate("%q went out twice, unmarked", message.Piece.Plain)
			}
		}
		if message.Last && (message.Kind == messaging.Answer || message.Kind == messaging.Failure) {
			if endings[message.Input] == nil {
				endings[message.Input] = map[string]bool{}
			}
			endings[message.Input][message.Key] = true
		}
	}
	if w.bursts {
		w.checkBursts(conversations, endings, len(undelivered) > 0)
		return
	}
	for _, id := range w.accepted {
		if n := len(endings[id]); n > 1 || n == 0 && len(undelivered) == 0 {
			w.violate("%q got %d answers", id, n)
		}
	}
}

// checkEffects wants each side effect started at most once, and the model told so.
func (w *world) checkEffects() {
	results := w.results(&conversation.Store{Agent: agentName, Store: w.store.Store})
	for what, starts := range w.effects {
		if starts > 1 {
			w.violate("the side effect %q started %d times", what, starts)
		}
		if result := results[what]; result == "" || strings.Contains(result, "Not run") {
			w.violate("the side effect %q started, and the model was told %q", what, result)
		}
	}
}

// results maps each call in any journal to its result, and checks that no message opened two turns.
func (w *world) results(conversations *conversation.Store) map[string]string {
	results, opened := map[string]string{}, map[string]bool{}
	sessions, _ := conversations.Sessions(context.Background(), chat, 0)
	for _, session := range sessions {
		entries, err := conversations.Transcript(context.Background(), session)
		if err != nil {
			w.violate("%v", err)
		}
		var open []model.Call
		for _, entry := range entries {
			if entry.Opens && opened[entry.Turn] {
				w.violate("%q opened two turns", entry.Message.Text)
			}
			opened[entry.Turn] = opened[entry.Turn] || entry.Opens
			if entry.Message.Role == model.Tool && len(open) > 0 {
				results[label.FindString(open[0].Arguments)], open = entry.Message.Text, open[1:]
			}
			open = append(open, entry.Message.Calls...)
		}
	}
	return results
}

// answer is all that the chat was told in the end about a message.
func (w *world) answer(id string) string {
	var text strings.Builder
	seen := map[string]bool{}
	for _, message := range w.sent {
		if message.Input == id && !seen[message.Key] && (message.Kind == messaging.Answer || message.Kind == messaging.Failure) {
			seen[message.Key] = true
			text.WriteString(message.Piece.Plain)
		}
	}
	return text.String()
}

// checkBursts wants each message in exactly one turn, and that turn answered once, unless it was set aside.
func (w *world) checkBursts(conversations *conversation.Store, endings map[string]map[string]bool, lost bool) {
	c, _ := conversations.Load(context.Background(), chat)
	entries, _ := conversations.Transcript(context.Background(), c.Session)
	apologised := slices.ContainsFunc(w.sent, func(message channel.Outgoing) bool { return message.Kind == messaging.Failure })
	for _, id := range w.accepted {
		turns := slices.DeleteFunc(slices.Clone(entries), func(e conversation.Entry) bool { return !e.Opens || !strings.Contains(e.Message.Text, id) })
		switch {
		case len(turns) == 0 && (apologised || lost):
		case len(turns) != 1 || strings.Count(turns[0].Message.Text, id) != 1:
			w.violate("%q is in %d turns", id, len(turns))
		case len(endings[turns[0].Turn]) > 1 || len(endings[turns[0].Turn]) == 0 && !lost:
			w.violate("the turn of %q got %d answers", id, len(endings[turns[0].Turn]))
		}
	}
}
