package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"talaria/shared/admin"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/recall"
)

const sessionsFile = "sessions/sessions.jsonl"

func (s *Source) sessions(ctx context.Context, to *admin.Agent, report *Report) error {
	byScope := map[string][]recall.Transcript{}
	text, err := s.text(sessionsFile)
	if err == nil {
		byScope[ownerScope], err = recall.ParseTranscripts(text)
	}
	if err != nil {
		report.skip(sessionsFile, err.Error())
	}
	if s.has("state.db") {
		if err := s.readState(ctx, to, byScope); err != nil {
			report.skip("state.db", err.Error())
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		added, err := to.Recall.Import(ctx, scope, byScope[scope])
		if report.count("sessions", added); err != nil {
			return err
		}
	}
	return nil
}

// readState reads a copy, because opening a database in WAL mode writes beside it.
func (s *Source) readState(ctx context.Context, to *admin.Agent, byScope map[string][]recall.Transcript) error {
	dir, err := os.MkdirTemp("", "talaria-state-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{"state.db", "state.db-wal"} {
		if err := copyTo(filepath.Join(dir, name), func() (io.ReadCloser, error) { return os.Open(s.path(name)) }); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	messages, err := readMessages(ctx, db, to.Redact)
	if err != nil {
		return err
	}
	directory := people.NewDirectory(to.Config)
	return eachRow(ctx, db, "sessions", []string{"id", "title", "started_at", "source", "user_id", "chat_type"}, func(row map[string]string) {
		transcript := recall.Transcript{Title: row["title"], Messages: messages[row["id"]]}
		if transcript.StartedAt.UnmarshalJSON([]byte(row["started_at"])) != nil {
			transcript.StartedAt.Time = time.Time{}
		}
		if slices.ContainsFunc(transcript.Messages, readsOutside) {
			transcript.Taint = "a page read in Hermes"
		}
		// Hermes shared all history among its users. Here a member's direct chats are their own.
		scope := ownerScope
		if sender, ok := directory.Identify(people.Place{Platform: row["source"]}, row["user_id"]); ok && row["user_id"] != "" && cmp.Or(row["chat_type"], "dm") == "dm" {
			scope = conversation.PersonScope(sender.Person)
		}
		byScope[scope] = append(byScope[scope], transcript)
	})
}

func readsOutside(line recall.Line) bool {
	return slices.ContainsFunc(line.Calls, func(call model.Call) bool {
		return strings.HasPrefix(call.Name, "web_") || strings.HasPrefix(call.Name, "browser_") || strings.HasPrefix(call.Name, "mcp_")
	})
}

func readMessages(ctx context.Context, db *sql.DB, redact func(string) string) (map[string][]recall.Line, error) {
	messages, summarised := map[string][]recall.Line{}, map[string]int{}
	columns := []string{"session_id", "role", "content", "tool_call_id", "tool_calls", "tool_name", "active", "compacted"}
	return messages, eachRow(ctx, db, "messages", columns, func(row map[string]string) {
		identity := conversation.Digest(row["session_id"] + row["role"] + row["content"] + row["tool_calls"])
		switch {
		case row["active"] == "0" && row["compacted"] == "1":
			summarised[identity]++
		case row["active"] == "0": // It was undone.
			return
		case summarised[identity] > 0: // Compression stores the tail that it keeps a second time.
			summarised[identity]--
			return
		}
		line := recall.Line{Role: row["role"], Content: recall.Content(row["content"]), CallID: row["tool_call_id"], Tool: row["tool_name"], Calls: calls(redact(row["tool_calls"]))}
		if parts, multipart := strings.CutPrefix(row["content"], "\x00json:"); multipart {
			line.Content = ""
			_ = line.Content.UnmarshalJSON([]byte(parts)) // It takes anything.
		}
		line.Content = recall.Content(redact(strings.ToValidUTF8(string(line.Content), "\uFFFD")))
		messages[row["session_id"]] = append(messages[row["session_id"]], line)
	})
}

func calls(text string) []model.Call {
	var stored []struct {
		ID       string
		Function struct{ Name, Arguments string }
	}
	_ = json.Unmarshal([]byte(text), &stored) // Results whose calls are missing are repaired in each request.
	var all []model.Call
	for _, call := range stored {
		if !json.Valid([]byte(call.Function.Arguments)) {
			call.Function.Arguments = "{}"
		}
		all = append(all, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return all
}

// eachRow reads those of the columns that this release's table has, as text.
func eachRow(ctx context.Context, db *sql.DB, table string, columns []string, visit func(map[string]string)) error {
	var present string
	if err := db.QueryRowContext(ctx, `SELECT coalesce(group_concat(name), '') FROM pragma_table_info(?)`, table).Scan(&present); err != nil {
		return err
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return !slices.Contains(strings.Split(present, ","), column) })
	if len(columns) == 0 {
		return fmt.Errorf("it has no table of %s", table)
	}
	// As blobs, since text would end at the NUL that marks a message with images.
	rows, err := db.QueryContext(ctx, "SELECT CAST("+strings.Join(columns, " AS BLOB), CAST(")+" AS BLOB) FROM "+table+" ORDER BY rowid")
	if err != nil {
		return err
	}
	defer rows.Close()
	values, targets := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row := map[string]string{}
		for i, column := range columns {
			row[column] = string(values[i])
		}
		visit(row)
	}
	return rows.Err()
}
