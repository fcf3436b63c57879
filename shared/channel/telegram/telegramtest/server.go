// Package telegramtest is a stand-in for the Telegram Bot API that refuses what Telegram documents as invalid.
package telegramtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The stand-in's bot.
const (
	BotID    = 7000000001
	Token    = "7000000001:stand-in-token-for-tests-0123456789ab"
	Username = "talaria_test_bot"
	Secret   = "stand-in-webhook-secret"
)

// Message is one message as its chat shows it now.
type Message struct {
	ID, Chat, Thread, ReplyTo int64
	// Text is what a reader sees, and Markup is what was sent.
	Text, Markup, ParseMode string
	// Earlier holds the texts that edits replaced.
	Earlier []string
	// Silent was sent with disable_notification.
	Silent  bool
	Buttons []Button
	File    *File
}

// Button is a key under a message.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// File is an upload. Kind is document, photo or voice.
type File struct {
	Kind, Name string
	Data       []byte
}

// Fault spoils one call.
type Fault struct {
	Status      int
	Description string
	RetryAfter  int
	MigrateTo   int64
	// Applied lets the call take effect first. Hangup closes the connection instead of answering.
	Applied, Hangup bool
}

// Server is the stand-in. Point TELEGRAM_API_URL at its URL.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	changed  chan struct{}
	closing  chan struct{}
	messages []Message
	made     int64
	calls    map[string]int
	faults   map[string][]Fault
	files    map[string][]byte
	updates  []Update
	webhook  string
	secret   string
}

// New starts a stand-in on loopback, and stops it when the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		changed: make(chan struct{}), closing: make(chan struct{}),
		calls: map[string]int{}, faults: map[string][]Fault{}, files: map[string][]byte{},
	}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		close(s.closing)
		s.Close()
	})
	return s
}

// Env returns the variables for this bot with a webhook secret. Add TELEGRAM_ALLOWED_USERS.
func (s *Server) Env() map[string]string {
	return map[string]string{"TELEGRAM_API_URL": s.URL, "TELEGRAM_BOT_TOKEN": Token, "TELEGRAM_WEBHOOK_SECRET": Secret}
}

// Messages returns what the bot has sent, oldest first.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Calls counts the requests for a method, refused ones included.
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Webhook returns the registered address and secret.
func (s *Server) Webhook() (address, secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.webhook, s.secret
}

// Unconfirmed counts the pushed updates that polling has not yet confirmed.
func (s *Server) Unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.updates)
}

// Fail spoils the next calls of a method, one for each fault.
func (s *Server) Fail(method string, faults ...Fault) {
	s.change(func() { s.faults[method] = append(s.faults[method], faults...) })
}

// AddFile offers a file for download.
func (s *Server) AddFile(id string, data []byte) { s.change(func() { s.files[id] = data }) }

// Push queues an update for getUpdates.
func (s *Server) Push(update Update) { s.change(func() { s.updates = append(s.updates, update) }) }

// Wait blocks until done reports true, and fails the test after a minute.
func (s *Server) Wait(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !s.await(t.Context().Done(), time.Minute, done) {
		t.Fatalf("waited in vain for %s; the chats hold %+v", what, s.Messages())
	}
}

// WaitFor returns the first message that holds text, once there is one.
func (s *Server) WaitFor(t testing.TB, text string) Message {
	t.Helper()
	s.Wait(t, "a message with "+text, func() bool { return len(s.Containing(text)) > 0 })
	return s.Containing(text)[0]
}

// Containing returns the messages that hold text.
func (s *Server) Containing(text string) []Message {
	return slices.DeleteFunc(s.Messages(), func(m Message) bool { return !strings.Contains(m.Text, text) })
}

func (s *Server) await(cancelled <-chan struct{}, limit time.Duration, done func() bool) bool {
	timeout := time.After(limit)
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return true
		}
		select {
		case <-changed:
			continue
		case <-timeout:
		case <-cancelled:
		case <-s.closing:
		}
		return false
	}
}

func (s *Server) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/files/"); ok {
		s.change(func() { _, _ = w.Write(s.files[id]) })
		return
	}
	method, ok := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/")
	if !ok {
		answer(w, nil, &Fault{Status: http.StatusUnauthorized, Description: "Unauthorized"})
		return
	}
	var result any
	var injected *Fault
	p, refusal := readParams(r)
	s.change(func() {
		s.calls[method]++
		if queue := s.faults[method]; len(queue) > 0 {
			injected, s.faults[method] = &queue[0], queue[1:]
		}
		if refusal == nil && (injected == nil || injected.Applied) {
			result, refusal = s.apply(method, p)
		}
	})
	if injected != nil {
		refusal = injected
	} else if method == "getUpdates" && refusal == nil {
		s.await(r.Context().Done(), time.Duration(p.Timeout)*time.Second, func() bool { return s.Unconfirmed() > 0 })
		s.change(func() { result = append([]Update{}, s.updates...) })
	}
	answer(w, result, refusal)
}

func readParams(r *http.Request) (p params, refusal *Fault) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
			return p, badRequest(err.Error())
		}
		return p, nil
	}
	p.Chat, p.Thread, p.Text = json.Number(r.FormValue("chat_id")), json.Number(r.FormValue("message_thread_id")), r.FormValue("caption")
	for _, kind := range []string{"document", "photo", "voice"} {
		if part, header, err := r.FormFile(kind); err == nil {
			data, _ := io.ReadAll(part) // A short read shows as wrong data.
			p.file = &File{Kind: kind, Name: header.Filename, Data: data}
		}
	}
	return p, nil
}

func answer(w http.ResponseWriter, result any, fault *Fault) {
	w.Header().Set("Content-Type", "application/json")
	body := map[string]any{"ok": true, "result": result}
	if fault != nil {
		if fault.Hangup {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(fault.Status)
		body = map[string]any{
			"ok": false, "error_code": fault.Status, "description": fault.Description,
			"parameters": map[string]int64{"retry_after": int64(fault.RetryAfter), "migrate_to_chat_id": fault.MigrateTo},
		}
	}
	_ = json.NewEncoder(w).Encode(body) // The client may have been killed.
}
