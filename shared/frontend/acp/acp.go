// Package acp lets an editor talk to the agent by the Agent Client Protocol.
//
// Each of the editor's sessions is a conversation in the owner's scope, so it outlives the editor.
package acp

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"talaria/shared/channel/client"
	"talaria/shared/channel/platform"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

// The prefix keeps `talaria serve`, which was not granted the editor's folders, from taking the turns.
const conversationPrefix = "terminal:acp:"

// Workplace is what an editor grants a session.
type Workplace struct {
	Conversation string
	// Folders has the current one first.
	Folders []string
	Servers []sdk.McpServer
}

// Options are what Serve works with.
type Options struct {
	// Open sees to it that a conversation's turns are run.
	Open     func(context.Context, Workplace) (client.Client, error)
	Commands []platform.Command
	Version  string
	Log      *slog.Logger
}

type server struct {
	Options
	// ready is closed once editor is set.
	ready  chan struct{}
	editor *sdk.AgentSideConnection

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
}

type session struct {
	client.Client
	id     sdk.SessionId
	editor *sdk.AgentSideConnection
	menu   sync.Once
}

func (s *session) conversation() string { return conversationPrefix + string(s.id) }

func (s *session) update(ctx context.Context, update sdk.SessionUpdate) error {
	return s.editor.SessionUpdate(ctx, sdk.SessionNotification{SessionId: s.id, Update: update})
}

// Serve speaks the protocol until the editor hangs up or ctx ends.
func Serve(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	s := &server{Options: options, ready: make(chan struct{}), sessions: map[sdk.SessionId]*session{}}
	s.editor = sdk.NewAgentSideConnection(s, out, in)
	s.editor.SetLogger(options.Log)
	close(s.ready)
	select {
	case <-s.editor.Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *server) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber, AgentInfo: &sdk.Implementation{Name: "talaria", Title: new("Talaria"), Version: s.Version},
		AuthMethods: []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession: true, PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true}, McpCapabilities: sdk.McpCapabilities{Http: true},
		},
	}, nil
}

func invalid(message string) error {
	return sdk.NewRequestError(sdk.NewInvalidParams(nil).Code, message, nil)
}

func (s *server) open(ctx context.Context, id sdk.SessionId, folders []string, servers []sdk.McpServer) (*session, error) {
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
			return nil, invalid(folder + " is not the absolute path of a folder")
		}
	}
	<-s.ready
	opened := &session{id: id, editor: s.editor}
	var err error
	opened.Client, err = s.Open(ctx, Workplace{opened.conversation(), folders, servers})
	return opened, err
}

func (s *server) keep(opened *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[opened.id] = opened
}

func (s *server) NewSession(ctx context.Context, request sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	opened, err := s.open(ctx, sdk.SessionId(rand.Text()), append([]string{request.Cwd}, request.AdditionalDirectories...), request.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	// An empty head marks the session as one that can be loaded.
	empty, err := opened.Conversations.Load(ctx, opened.conversation())
	if err == nil {
		err = empty.Commit(ctx)
	}
	s.keep(opened)
	return sdk.NewSessionResponse{SessionId: opened.id}, err
}

func (s *server) LoadSession(ctx context.Context, request sdk.LoadSessionRequest) (response sdk.LoadSessionResponse, err error) {
	if id := string(request.SessionId); len(id) > 64 || strings.ContainsAny(id, ":/") {
		return response, errNoSession()
	}
	opened, err := s.open(ctx, request.SessionId, append([]string{request.Cwd}, request.AdditionalDirectories...), request.McpServers)
	if err != nil {
		return response, err
	}
	now, err := opened.Conversations.Load(ctx, opened.conversation())
	if err != nil {
		return response, err
	}
	if now.Token == "" {
		return response, errNoSession()
	}
	if now.Turn != nil {
		// An editor was closed in the middle of it, and nobody follows it any more.
		if err := opened.Stop(ctx, client.Run{Conversation: now.ID, Input: now.Turn.Input.ID}); err != nil {
			return response, err
		}
	}
	s.keep(opened)
	return response, opened.replay(ctx, now.Session)
}

func (s *session) replay(ctx context.Context, stored conversation.Session) error {
	entries, err := s.Conversations.Transcript(ctx, stored)
	for _, entry := range entries {
		switch message := entry.Message; {
		case err != nil || message.Text == "":
		case message.Role == model.User && entry.Person != "":
			err = s.update(ctx, sdk.UpdateUserMessageText(message.Text))
		case message.Role == model.Assistant:
			err = s.update(ctx, sdk.UpdateAgentMessageText(message.Text))
		}
	}
	return err
}

func errNoSession() error { return invalid("there is no such session; start a new one") }

func (s *server) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	s.mu.Lock()
	known := s.sessions[request.SessionId]
	s.mu.Unlock()
	if known == nil {
		return sdk.PromptResponse{}, errNoSession()
	}
	// An editor knows a session only once it has the answer that made it, so the menu waits until now.
	known.menu.Do(func() {
		menu := &sdk.SessionAvailableCommandsUpdate{AvailableCommands: []sdk.AvailableCommand{}}
		for _, command := range s.Commands {
			menu.AvailableCommands = append(menu.AvailableCommands, sdk.AvailableCommand{Name: command.Name, Description: command.Description})
		}
		_ = known.update(ctx, sdk.SessionUpdate{AvailableCommandsUpdate: menu}) // The prompt will meet any fault again.
	})
	reason, err := known.prompt(ctx, request.Prompt)
	return sdk.PromptResponse{StopReason: reason}, err
}

// Cancel has nothing to do: the library ends the prompt's context.
func (*server) Cancel(context.Context, sdk.CancelNotification) error { return nil }
