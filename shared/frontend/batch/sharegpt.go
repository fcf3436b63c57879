package batch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

// Turn is one speaker's part of a ShareGPT conversation.
type Turn struct {
	From  string `json:"from"`
	Value string `json:"value"`
}

// Trajectory is a session in the ShareGPT form.
type Trajectory struct {
	Conversations []Turn    `json:"conversations"`
	Timestamp     time.Time `json:"timestamp"`
	Model         string    `json:"model"`
	Completed     bool      `json:"completed"`

	entries []conversation.Entry
}

// The real system prompt holds memories and instructions, which do not belong in training data.
const systemTurn = `You are an assistant that can call functions. Their definitions follow, as JSON.
<tools>
TOOLS
</tools>
To call one, write a JSON object with its "name" and its "arguments" between <tool_call> and </tool_call>.
Each result comes back between <tool_response> and </tool_response>. Think between <think> and </think> before you act.`

// Read converts a stored session.
func Read(ctx context.Context, conversations *conversation.Store, session conversation.Session) (Trajectory, error) {
	entries, err := conversations.Transcript(ctx, session)
	if err != nil {
		return Trajectory{}, err
	}
	live, err := conversations.ReadContext(ctx, session)
	if err != nil {
		return Trajectory{}, err
	}
	t := convert(live.Tools, entries)
	t.Timestamp, t.Model = session.Started.UTC(), cmp.Or(t.Model, live.Model)
	return t, nil
}

func convert(tools []model.ToolSpec, entries []conversation.Entry) Trajectory {
	type definition struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	}
	definitions := []definition{}
	for _, spec := range tools {
		definitions = append(definitions, definition{spec.Name, spec.Description, spec.Schema})
	}
	t := Trajectory{entries: entries, Conversations: []Turn{{"system", strings.Replace(systemTurn, "TOOLS", compact(definitions), 1)}}}
	var calls []model.Call
	for _, entry := range entries {
		message, last := entry.Message, &t.Conversations[len(t.Conversations)-1]
		t.Completed = message.Role == model.Assistant && len(message.Calls) == 0 && !strings.HasPrefix(message.Text, "[This turn ended early")
		switch {
		case message.Role == model.User:
			t.Conversations = append(t.Conversations, Turn{"human", message.Text})
		case message.Role == model.Assistant:
			calls, t.Model = message.Calls, cmp.Or(entry.Model, t.Model)
			t.Conversations = append(t.Conversations, Turn{"gpt", assistantTurn(*message)})
		case last.From == "tool":
			last.Value += "\n" + toolResponse(entry, calls)
		default:
			t.Conversations = append(t.Conversations, Turn{"tool", toolResponse(entry, calls)})
		}
	}
	return t
}

// assistantTurn leaves the think block empty: providers' reasoning is stored only in forms of their own.
func assistantTurn(message model.Message) string {
	parts := []string{"<think>\n</think>"}
	if text := strings.TrimSpace(message.Text); text != "" {
		parts = append(parts, text)
	}
	for _, call := range message.Calls {
		parts = append(parts, tagged("tool_call", struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		}{call.Name, parsed(cmp.Or(call.Arguments, "{}"))}))
	}
	return strings.Join(parts, "\n")
}

func toolName(result conversation.Entry, calls []model.Call) string {
	if i := slices.IndexFunc(calls, func(call model.Call) bool { return call.ID != "" && call.ID == result.Message.CallID }); i >= 0 {
		return calls[i].Name
	}
	return result.Tool
}

func toolResponse(result conversation.Entry, calls []model.Call) string {
	return tagged("tool_response", struct {
		CallID  string          `json:"tool_call_id"`
		Name    string          `json:"name"`
		Content json.RawMessage `json:"content"`
	}{result.Message.CallID, toolName(result, calls), parsed(result.Message.Text)})
}

// parsed keeps a JSON object or list as it is, and makes a string of anything else.
func parsed(text string) json.RawMessage {
	if trimmed := strings.TrimSpace(text); json.Valid([]byte(trimmed)) && strings.ContainsAny(trimmed[:1], "{[") {
		return json.RawMessage(trimmed)
	}
	return json.RawMessage(compact(text))
}

// tagged spells a closing tag inside the JSON with an escape, so that text cannot end the block.
func tagged[T any](tag string, value T) string {
	return "<" + tag + ">\n" + strings.ReplaceAll(compact(value), "</tool_", `<\/tool_`) + "\n</" + tag + ">"
}

func compact[T any](value T) string { return strings.TrimSpace(string(Line(value))) }

// Line is a record of JSON Lines, with its tags left readable.
func Line[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // A fault in the type, and not in any input.
	}
	return out.Bytes()
}
