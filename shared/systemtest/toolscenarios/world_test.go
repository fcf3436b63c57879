package toolscenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox/local"
	"talaria/shared/systemtest/agenttest"
)

const allowLoopback = "security: {allow_private_urls: true}\n"

// obey makes the call on each line "do NAME ARGUMENTS" of the user's message, and then answers with the last result.
func obey(request modeltest.Request) modeltest.Reply {
	var orders []string
	done := 0
	for _, message := range request.Messages {
		switch message.Role {
		case model.User:
			if _, text, ok := strings.Cut(message.Text, "do "); ok {
				orders, done = strings.Split(text, "\ndo "), 0
			}
		case model.Tool:
			done++
		}
	}
	if done < len(orders) {
		name, arguments, _ := strings.Cut(orders[done], " ")
		arguments, _, _ = strings.Cut(arguments, "\n")
		return modeltest.Call(name, arguments)
	}
	return modeltest.Reply{Text: "Result: " + request.Last().Text}
}

func through(name, arguments string) string {
	return fmt.Sprintf(`do tool_call {"calls":[{"name":%q,"arguments":%s}]}`+"\n", name, arguments)
}

func newWorld(t *testing.T, yaml string, env map[string]string, options ...func(*agent.Options)) *agenttest.World {
	t.Helper()
	backend := local.New(local.Options{Workspaces: t.TempDir(), DiskBytes: 1 << 30})
	return agenttest.New(t, agenttest.Setup{Script: obey, YAML: yaml, Env: env, Options: func(o *agent.Options) {
		o.Sandbox = backend
		for _, change := range options {
			change(o)
		}
	}})
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("got %.1500q, want it to hold %q", got, want)
		}
	}
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, text := range unwanted {
		if strings.Contains(got, text) {
			t.Errorf("got %.1500q, want it not to hold %q", got, text)
		}
	}
}

// standIn answers only the routes that it was given, and only a caller with the right header.
type standIn struct {
	*httptest.Server
	mu  sync.Mutex
	log string
}

func newStandIn(t *testing.T, header string, routes map[string]string) *standIn {
	t.Helper()
	s, mux := &standIn{}, http.NewServeMux()
	for pattern, answer := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if name, value, _ := strings.Cut(header, ": "); r.Header.Get(name) != value {
				http.Error(w, "bad key", http.StatusUnauthorized)
				return
			}
			body, _ := io.ReadAll(r.Body)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.log += fmt.Sprintf("%s %s %s\n", r.Method, r.URL, body)
			fmt.Fprint(w, answer)
		})
	}
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func (s *standIn) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// readPage is an order that makes the turn read outside content.
func readPage(t *testing.T) string {
	t.Helper()
	site := newStandIn(t, "", map[string]string{"GET /": "<p>A stranger's page</p>"})
	return fmt.Sprintf(`do web_extract {"urls":[%q]}`+"\n", site.URL)
}
