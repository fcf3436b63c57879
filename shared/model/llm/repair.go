package llm

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/model"
)

const (
	lostResult  = "This call was interrupted and its outcome is unknown. Check before you repeat it."
	emptyResult = "(no output)"
)

var (
	portableID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	unportable = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// repair returns a copy of a history that every provider accepts. Each message is repaired
// by what comes before it and by its own results, so a history that grows keeps its cached start.
func repair(history []model.Message, r route) []model.Message {
	var out []model.Message
	usedIDs := map[string]bool{}
	for i, m := range history {
		if m.Role == model.Tool {
			continue // It is placed with its call, or left out if it has none.
		}
		m = cleaned(m, r.name)
		if m.Text == "" && len(m.Calls)+len(m.Images) == 0 {
			continue
		}
		results := resultsOf(m.Calls, history[i+1:])
		for j := range m.Calls {
			m.Calls[j].ID = uniqueID(m.Calls[j].ID, usedIDs, r.strictTurns)
			results[j].CallID = m.Calls[j].ID
		}
		out = append(join(out, m, r.strictTurns), results...)
	}
	if len(out) == 0 || out[len(out)-1].Role == model.Assistant {
		out = append(out, model.Message{Role: model.User, Text: "(Continue.)"})
	}
	fitImages(out)
	return out
}

func cleaned(m model.Message, source string) model.Message {
	if m.Text = strings.ToValidUTF8(m.Text, "\uFFFD"); blank(m.Text) {
		m.Text = ""
	}
	if m.Role != model.Assistant {
		return model.Message{Role: model.User, Text: m.Text, Images: m.Images}
	}
	if m.Replay != nil && m.Replay.Source != source {
		m.Replay = nil
	}
	m.Images, m.Calls = nil, slices.Clone(m.Calls)
	for i, call := range m.Calls {
		name := unportable.ReplaceAllString(call.Name, "_")
		if name == "" {
			name = "unnamed"
		}
		m.Calls[i].Name = name[:min(len(name), 64)]
		if !isObject(call.Arguments) {
			m.Calls[i].Arguments = "{}"
		}
	}
	return m
}

// resultsOf gives each call the first unclaimed result with its id that precedes the next assistant message.
func resultsOf(calls []model.Call, after []model.Message) []model.Message {
	if len(calls) == 0 {
		return nil
	}
	if end := slices.IndexFunc(after, func(m model.Message) bool { return m.Role == model.Assistant }); end >= 0 {
		after = after[:end]
	}
	after = slices.Clone(after)
	results := make([]model.Message, len(calls))
	for i, call := range calls {
		results[i] = model.Message{Role: model.Tool, Text: lostResult, Failed: true}
		if at := slices.IndexFunc(after, func(m model.Message) bool { return m.Role == model.Tool && m.CallID == call.ID }); at >= 0 {
			results[i] = after[at]
			after = slices.Delete(after, at, at+1)
		}
		if results[i].Text = strings.ToValidUTF8(results[i].Text, "\uFFFD"); blank(results[i].Text) {
			results[i].Text = emptyResult
		}
	}
	return results
}

// uniqueID keeps the provider's id where it can. Otherwise it derives one from the call's place in the history.
func uniqueID(id string, used map[string]bool, alwaysDerive bool) string {
	for alwaysDerive || used[id] || !portableID.MatchString(id) {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", len(used), id))
		id, alwaysDerive = base32.StdEncoding.EncodeToString(sum[:])[:9], false
	}
	used[id] = true
	return id
}

// join appends a message so that the user starts and the roles alternate.
func join(history []model.Message, m model.Message, strictTurns bool) []model.Message {
	if len(history) == 0 {
		if m.Role == model.Assistant {
			history = append(history, model.Message{Role: model.User, Text: "(The conversation starts here.)"})
		}
		return append(history, m)
	}
	last := &history[len(history)-1]
	switch {
	case last.Role == m.Role:
		last.Text = strings.TrimSpace(last.Text + "\n\n" + m.Text)
		last.Images, last.Calls, last.Replay = slices.Concat(last.Images, m.Images), m.Calls, m.Replay
		return history
	case strictTurns && last.Role == model.Tool && m.Role == model.User:
		history = append(history, model.Message{Role: model.Assistant, Text: "(I have the results.)"})
	}
	return append(history, m)
}
