package recall

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// Transcript is a session as a line of JSON Lines.
type Transcript struct {
	ID        string `json:"id,omitempty"`
	Title     string `json:"title"`
	StartedAt Moment `json:"started_at"`
	Taint     string `json:"taint,omitempty"`
	Messages  []Line `json:"messages"`
}

// Line is a message of a Transcript.
type Line struct {
	Role    string       `json:"role"`
	Content Content      `json:"content"`
	Calls   []model.Call `json:"calls,omitempty"`
	CallID  string       `json:"tool_call_id,omitempty"`
	Tool    string       `json:"tool_name,omitempty"`
}

// UnmarshalJSON also takes calls as Chat Completions has them.
func (l *Line) UnmarshalJSON(data []byte) error {
	type plain Line
	read := struct {
		*plain
		ToolCalls []struct {
			ID       string
			Function struct {
				Name      string
				Arguments json.RawMessage
			}
		} `json:"tool_calls"`
	}{plain: (*plain)(l)}
	err := json.Unmarshal(data, &read)
	for _, call := range read.ToolCalls {
		arguments := string(call.Function.Arguments)
		_ = json.Unmarshal(call.Function.Arguments, &arguments) // An object stays as it is, and a string is unquoted.
		l.Calls = append(l.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	return err
}

// Moment is a time in any unambiguous form: ISO 8601 (UTC if it names no zone), or Unix seconds or milliseconds.
type Moment struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(data []byte) error {
	text := strings.TrimSpace(strings.Trim(string(data), `"`))
	if text == "null" || text == "" {
		return nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 1e8 && number < 1e14 {
		if number < 1e11 {
			number *= 1000
		}
		m.Time = time.UnixMilli(int64(number)).UTC()
		return nil
	}
	if len(text) > 10 && text[10] == ' ' {
		text = text[:10] + "T" + text[11:]
	}
	text = strings.ReplaceAll(strings.TrimSuffix(strings.ToUpper(text), " UTC"), "/", "-")
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700", "Z07"} {
			if parsed, err := time.Parse("2006-01-02"+clock+zone, text); err == nil {
				m.Time = parsed.UTC()
				return nil
			}
		}
	}
	return fmt.Errorf("started_at %.40s is not a time like 2026-05-01T09:30:00Z", data)
}

// Content is text, which may also come as null, a number or a list of parts.
type Content string

// UnmarshalJSON implements json.Unmarshaler.
func (c *Content) UnmarshalJSON(data []byte) error {
	var parts []Content
	var part struct{ Text string }
	switch {
	case json.Unmarshal(data, (*string)(c)) == nil:
	case json.Unmarshal(data, &parts) == nil:
		for _, p := range parts {
			*c = Content(strings.TrimSpace(string(*c + "\n" + p)))
		}
	case json.Unmarshal(data, &part) == nil:
		*c = Content(part.Text)
	default:
		*c = Content(data)
	}
	return nil
}

func role(name string) (model.Role, bool) {
	known, ok := map[string]model.Role{
		"user": model.User, "human": model.User, "assistant": model.Assistant, "ai": model.Assistant, "gpt": model.Assistant, "model": model.Assistant,
		"tool": model.Tool, "function": model.Tool, "system": "", "developer": "",
	}[strings.ToLower(strings.TrimSpace(name))]
	return known, ok
}

// ParseTranscripts reads JSON Lines, or one JSON array. Any error names its line, and returns nothing.
func ParseTranscripts(text string) ([]Transcript, error) {
	var all []Transcript
	decoder := json.NewDecoder(strings.NewReader(text))
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		_, _ = decoder.Token() // The bracket that was just seen.
	}
	for decoder.More() {
		rest := text[decoder.InputOffset():]
		start := len(text) - len(strings.TrimLeft(rest, ", \t\r\n"))
		var transcript Transcript
		err := decoder.Decode(&transcript)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("a JSON %s does not belong in %s", wrong.Value, cmp.Or(wrong.Field, "place of a session"))
		} else if err == nil {
			err = transcript.check()
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:start], "\n"), err)
		}
		all = append(all, transcript)
	}
	if rest := strings.TrimLeft(text[decoder.InputOffset():], "] \t\r\n"); rest != "" {
		return nil, fmt.Errorf("line %d: this is not the start of a session", 1+strings.Count(text[:len(text)-len(rest)], "\n"))
	}
	return all, nil
}

func (t Transcript) check() error {
	if t.Messages == nil {
		return errors.New(`a session needs "messages", a list of objects with "role" and "content"`)
	}
	for i, line := range t.Messages {
		if _, ok := role(line.Role); !ok {
			return fmt.Errorf("message %d has the role %.40q; use user, assistant, tool or system", i+1, line.Role)
		}
		if len(line.Content) > 4*conversation.MaxInputBytes {
			return fmt.Errorf("message %d is over %d bytes", i+1, 4*conversation.MaxInputBytes)
		}
	}
	return nil
}

// Import stores transcripts as sessions of a scope, and returns how many were not there already.
func (x *Index) Import(ctx context.Context, scope string, transcripts []Transcript) (added int, err error) {
	existing, err := x.Conversations.Sessions(ctx, scope, 0)
	if err != nil {
		return 0, err
	}
	known := map[string]bool{}
	for _, session := range existing {
		known[session.ID] = true
	}
	for _, transcript := range transcripts {
		session, entries := x.session(scope, transcript)
		if known[transcript.ID] || known[session.ID] || len(entries) == 0 {
			continue
		}
		if err := x.store(ctx, session, entries); err != nil {
			return added, fmt.Errorf("import %q: %w", session.Title, err)
		}
		known[session.ID] = true
		added++
	}
	if added == 0 {
		return 0, nil
	}
	return added, x.Save(ctx, scope)
}

// session's id comes from its content, so that importing twice adds nothing.
func (x *Index) session(scope string, t Transcript) (conversation.Session, []conversation.Entry) {
	started := cmp.Or(t.StartedAt.Time, time.Now()).UTC()
	session := conversation.Session{
		ID:    t.StartedAt.UTC().Format("20060102_150405_") + conversation.Digest(scope + t.Title + string(store.Encode(t.Messages)))[:12],
		Scope: scope, Kind: conversation.Direct, Title: conversation.Title(t.Title), Started: started, Updated: started, Taint: t.Taint, Imported: true,
	}
	person, _ := strings.CutPrefix(scope, conversation.PersonScope(""))
	var entries []conversation.Entry
	for _, line := range t.Messages {
		who, _ := role(line.Role)
		if who == "" {
			continue // Talaria builds its own system prompts.
		}
		entry := conversation.Entry{
			Seq: int64(len(entries)), Time: started, Tool: line.Tool,
			Message: &model.Message{Role: who, Text: string(line.Content), CallID: line.CallID, Calls: line.Calls},
		}
		if who == model.User {
			entry.Person, entry.Opens, session.Title = person, true, cmp.Or(session.Title, conversation.Title(entry.Message.Text))
			session.Turns++
		}
		entries = append(entries, entry)
	}
	session.Length = int64(len(entries))
	return session, entries
}

// store lists the session last, so that an import that is cut short leaves no half of one.
func (x *Index) store(ctx context.Context, session conversation.Session, entries []conversation.Entry) error {
	var writes []store.Write
	for _, entry := range entries {
		write, err := x.Conversations.EntryWrite(ctx, session.ID, entry)
		if err != nil {
			return err
		}
		writes = append(writes, write)
	}
	// Thirty entries of the largest inline size still fit in one commit.
	for batch := range slices.Chunk(append(writes, x.Mark(&session), x.Conversations.ListSession(session)), 30) {
		if err := x.Conversations.Store.Table.Commit(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

// ExportAll writes a scope's sessions, oldest first, each as export renders it.
func (x *Index) ExportAll(ctx context.Context, scope string, out io.Writer, export func(context.Context, conversation.Session) ([]byte, error)) error {
	sessions, err := x.Conversations.Sessions(ctx, scope, 0)
	slices.SortStableFunc(sessions, func(a, b conversation.Session) int { return a.Started.Compare(b.Started) })
	for _, session := range sessions {
		if err != nil || session.Kind.Background() {
			continue
		}
		var line []byte
		if line, err = export(ctx, session); err == nil {
			_, err = out.Write(line)
		}
	}
	return err
}

// Export renders a session as one line of JSON, newline included.
func (x *Index) Export(ctx context.Context, session conversation.Session) ([]byte, error) {
	entries, err := x.Conversations.Transcript(ctx, session)
	if err != nil {
		return nil, err
	}
	t := Transcript{ID: session.ID, Title: session.Title, StartedAt: Moment{session.Started.UTC()}, Taint: session.Taint, Messages: []Line{}}
	for _, entry := range entries {
		m := entry.Message
		t.Messages = append(t.Messages, Line{Role: string(m.Role), Content: Content(m.Text), Calls: m.Calls, CallID: m.CallID, Tool: entry.Tool})
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(t)
	return line.Bytes(), err
}
