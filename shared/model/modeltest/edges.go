package modeltest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/model"
)

// Edge is a body that a server may send, and what a dialect must make of it.
type Edge struct {
	Name, Body string
	Text       string
	Calls      []model.Call
	Usage      model.Usage
	Stop       model.Stop
	// Replays says that something must be sent back with the answer.
	Replays bool
	// Err, unless empty, is a part of the error's text. The rest is then not looked at.
	Err string
}

// Events is a stream of server-sent events.
func Events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// ConverseEvents is a Bedrock stream. Each event is its type, a space and its JSON.
func ConverseEvents(t testing.TB, events ...string) (body string) {
	for _, event := range events {
		name, data, _ := strings.Cut(event, " ")
		var payload object
		if err := json.Unmarshal([]byte(data), &payload); err != nil {
			t.Fatalf("%s: %v", event, err)
		}
		body += bedrockFrame(name, payload)
	}
	return body
}

// CheckEdges serves each body to a dialect.
func CheckEdges(t *testing.T, dialect model.Dialect, edges []Edge) {
	for _, edge := range edges {
		t.Run(edge.Name, func(t *testing.T) {
			client := &http.Client{Transport: Transport{http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, edge.Body) })}}
			reply, err := dialect(t.Context(), model.Endpoint{BaseURL: "http://model.test", HTTP: client}, model.Request{
				Model: "test", MaxOutput: 100, Messages: []model.Message{{Role: model.User, Text: "hi"}},
			})
			if (err != nil) != (edge.Err != "") || err != nil && !strings.Contains(err.Error(), edge.Err) {
				t.Fatalf("the error is %v, want %q", err, edge.Err)
			}
			got := Edge{
				Name: edge.Name, Body: edge.Body, Text: reply.Message.Text, Calls: reply.Message.Calls,
				Usage: reply.Usage, Stop: reply.Stop, Replays: reply.Message.Replay != nil,
			}
			if diff := cmp.Diff(edge, got); err == nil && diff != "" {
				t.Error(diff)
			}
		})
	}
}
