// Package mcp offers the tools of MCP servers.
//
// A server is not contacted until one of its tools is looked for or called.
// Each call first lists the tools, which is safe to repeat on a new connection,
// so that the call itself is sent once, on a connection known to work.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/tool/service"
)

const idleTimeout = 15 * time.Minute

// Server is one configured server. The zero connection is opened when needed.
type Server struct {
	Name     string
	Settings config.MCPServer
	Client   *http.Client
	// MayStart allows a server that is a command.
	MayStart bool

	mu      sync.Mutex
	session *sdk.ClientSession
	idle    *time.Timer
}

// Close ends the connection, and a server that was started for it.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop()
}

func (s *Server) drop() {
	if s.session != nil {
		s.idle.Stop()
		_ = s.session.Close() // It may be broken already.
		s.session = nil
	}
}

func (s *Server) connectTimeout() time.Duration {
	return time.Duration(cmp.Or(s.Settings.ConnectTimeout, 60)) * time.Second
}

// open returns what the server offers now, on a working session.
func (s *Server) open(ctx context.Context) ([]member, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout())
	defer cancel()
	if s.session != nil {
		s.idle.Reset(idleTimeout)
		members, err := s.members(ctx, s.session)
		if err == nil || errors.Is(ctx.Err(), context.Canceled) {
			return members, err
		}
		s.drop()
	}
	var members []member
	err := s.connect(ctx)
	if err == nil {
		members, err = s.members(ctx, s.session)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it gave no answer in time")
	}
	if err != nil {
		return nil, fmt.Errorf("the MCP server %s cannot be used: %w", s.Name, httpcall.Cause(err))
	}
	return members, nil
}

func (s *Server) connect(ctx context.Context) error {
	settings := s.Settings
	for _, value := range slices.Concat([]string{settings.URL}, slices.Collect(maps.Values(settings.Headers)), slices.Collect(maps.Values(settings.Env))) {
		if name := config.Unset(value); name != "" {
			return fmt.Errorf("its settings use %s, which is not set", name)
		}
	}
	var complaints tail
	transport, err := s.transport(&complaints)
	if err != nil {
		return err
	}
	// The session outlives this call, and an SSE stream ends with the context that opened it.
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	client := sdk.NewClient(&sdk.Implementation{Name: "talaria", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(lasting, transport, nil)
	if err != nil {
		return errors.Join(cmp.Or(ctx.Err(), httpcall.Cause(err)), complaints.err())
	}
	s.session, s.idle = session, time.AfterFunc(idleTimeout, s.Close)
	return nil
}

func (s *Server) transport(complaints *tail) (sdk.Transport, error) {
	settings := s.Settings
	if settings.Command == "" {
		client := httpcall.SameHost(s.Client)
		client.Transport = withHeaders{cmp.Or(client.Transport, http.DefaultTransport), settings.Headers}
		if settings.Transport == "sse" {
			return &sdk.SSEClientTransport{Endpoint: settings.URL, HTTPClient: client, MaxEventSize: service.MaxBytes}, nil
		}
		return &sdk.StreamableClientTransport{
			Endpoint: settings.URL, HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: service.MaxBytes,
		}, nil
	}
	if !s.MayStart {
		return nil, errors.New("it is a command, which only the host's own agent may start, and never on Lambda; run it elsewhere and give its url")
	}
	command := exec.Command(settings.Command, settings.Args...)
	command.Env, command.Stderr, command.WaitDelay = []string{}, complaints, time.Second
	for _, name := range []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "TZ"} {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range settings.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return &sdk.CommandTransport{Command: command, TerminateDuration: 2 * time.Second}, nil
}

// withHeaders adds the configured headers, and bounds each response.
type withHeaders struct {
	next    http.RoundTripper
	headers map[string]string
}

func (w withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range w.headers {
		request.Header.Set(name, value)
	}
	response, err := w.next.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost {
		response.Body = http.MaxBytesReader(nil, response.Body, service.MaxBytes)
	}
	return response, err
}

// tail keeps the end of what a server wrote to its standard error.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 600
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(data), nil
}

func (t *tail) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) == 0 {
		return nil
	}
	return fmt.Errorf("it said: %s", strings.TrimSpace(string(t.text)))
}
