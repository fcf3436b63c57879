// Package channeltest is the conformance suite that every adapter passes, behind the real gateway.
package channeltest

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/frontend/gateway" //nolint:depguard // Only tests import this package.
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

// FileData is the content of the file that an Event with File carries.
const FileData = "rice, limes and tea"

// Event is something that an account does.
type Event struct {
	// ID differs between events, and is the same when one is delivered again.
	ID            int
	Account, Text string
	// Group is said in the subject's one group, and Thread in its one thread there. Mention starts with the bot's name.
	Group, Thread, Mention bool
	// Bot comes from another bot, and Own is an echo of this bot's message.
	Bot, Own bool
	// Pressed makes Text a button's command. File attaches FileData.
	Pressed, File bool
	// FollowsUp goes on from the event whose ID is 1, where a platform would otherwise start another conversation.
	FollowsUp bool
}

// Subject is an adapter with a stand-in for its platform.
type Subject struct {
	Description platform.Description
	// Env sets the platform up against the stand-in, with no allow-list.
	Env map[string]string
	// Person and Stranger are account ids.
	Person, Stranger string
	// Groups, Threads and Bots say whether the platform has them.
	Groups, Threads, Bots bool

	// Request is the proved webhook call for an event.
	Request func(t testing.TB, url string, event Event) *http.Request
	// Deliver takes an event to accept, for messages that come by socket or polling. It is used if Request is nil or returns nil.
	Deliver func(t testing.TB, event Event, with platform.Listening)
	// Forge spoils a request's proof. The default removes its headers.
	Forge func(*http.Request)
	// Sign proves any body, so that malformed ones can be tried.
	Sign func(t testing.TB, url, body string) *http.Request
	// Handshake, if the platform has one, returns its request and what the answer must hold.
	Handshake func(t testing.TB, url string) (*http.Request, string)

	// Posts returns what the stand-in's chats show.
	Posts func() []Post
	// RateLimit and Outage make the stand-in refuse the next message in the platform's own way.
	RateLimit, Outage func()
	// Limit is the size of the longest message, as Length counts it.
	Limit  int
	Length func(string) int
	// Visible returns what a reader sees of markup, or why it is invalid. The default takes it as it is.
	Visible func(markup string) (string, error)
	// Keyed says that the platform takes an idempotency key, even if Traits does not rely on it.
	Keyed bool
	// AlwaysLoud says that it has no way to send a message that makes no sound.
	AlwaysLoud bool
}

// Run holds an adapter to the behaviour that all share. Each case gets a new subject.
func Run(t *testing.T, open func(*testing.T) Subject) {
	for name, check := range map[string]func(*World){
		"variables are on their shelves":              checkDescription,
		"only proved requests are taken":              checkVerification,
		"a message is stored once":                    checkDedup,
		"a failed delivery is taken on its retry":     checkRetry,
		"bots and strangers are not heard":            checkBots,
		"a direct message is answered in its chat":    checkDirect,
		"groups need a mention, and threads are kept": checkGroups,
		"attachments go both ways":                    checkFiles,
		"buttons come back as commands":               checkButtons,
		"previews are edited, and keys deduplicate":   checkEdits,
		"progress is silent, and the answer is new":   checkAnswerNotifies,
		"a burst is one request":                      checkBurst,
		"no means no":                                 checkRefusal,
		"refusals are classified":                     checkRefusals,
		"any Markdown fits and keeps its words":       checkMarkup,
	} {
		t.Run(name, func(t *testing.T) { check(NewWorld(t, open(t))) })
	}
}

// World is a subject behind a gateway that allows its Person, for an adapter's own tests too.
type World struct {
	Subject
	T      *testing.T
	Store  *inmemory.Memory
	Config *config.Config
	Sender channel.Sender
	URL    string

	door    *gateway.Gateway
	inbound *config.Config
	queue   *flakyQueue
}

// NewWorld builds a world. Its gateway sees only the inbound shelf, as the webhook function does.
func NewWorld(t *testing.T, subject Subject) *World {
	t.Helper()
	name := subject.Description.Name
	w := &World{Subject: subject, T: t, Store: inmemory.New(), URL: "https://talaria.test/hooks/main/" + name}
	env := config.Env{subject.Description.Variable("ALLOWED_USERS"): subject.Person}
	maps.Copy(env, subject.Env)
	declared := platform.Declare(subject.Description)
	inbound := maps.Clone(env)
	maps.DeleteFunc(inbound, func(name, _ string) bool { return declared.ShelfOf(name) != store.Inbound })
	var err error
	w.Config, err = declared.New(config.MainAgent, config.Files{}, env)
	w.Must(err)
	w.inbound, err = declared.New(config.MainAgent, config.Files{}, inbound)
	w.Must(err)
	w.Sender, err = subject.Description.Sender(w.Config, w.Store.Store)
	w.Must(err)
	st := w.Store.Store
	w.queue = &flakyQueue{Queue: st.Queue}
	st.Queue = w.queue
	w.door = gateway.New(st, w, []platform.Description{subject.Description}, slog.New(slog.DiscardHandler))
	return w
}

// Load implements config.Source.
func (w *World) Load(context.Context, string) (*config.Config, error) { return w.inbound, nil }

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Serve hands a request to the gateway.
func (w *World) Serve(request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	w.door.ServeHTTP(response, request)
	return response
}

// Offer delivers an event, from Person unless it names an account, and reports whether it was acknowledged.
func (w *World) Offer(event Event) bool {
	if event.Account == "" {
		event.Account = w.Person
	}
	if w.Request != nil {
		if request := w.Request(w.T, w.URL, event); request != nil {
			return w.Serve(request).Code/100 == 2
		}
	}
	acknowledged := true
	w.Deliver(w.T, event, platform.Listening{Store: w.Store.Store, Log: slog.New(slog.DiscardHandler), Accept: func(ctx context.Context, in channel.Incoming) error {
		err := w.door.Accept(ctx, config.MainAgent, in)
		acknowledged = acknowledged && err == nil
		return err
	}})
	return acknowledged
}

// Stored is an inbox item with its conversation.
type Stored struct {
	conversation.Input
	Conversation string
}

// Take empties the inboxes, and returns all but the gateway's own notices.
func (w *World) Take() (all []Stored) {
	w.T.Helper()
	var keys []store.Key
	w.Must(w.Store.Table.Scan(w.T.Context(), "main/conversation/", func(item store.Item) error {
		input, err := store.Decode[conversation.Input](item.Data)
		if _, _, id := item.Split(); input.Kind != conversation.Notice {
			all = append(all, Stored{input, id})
		}
		keys = append(keys, item.Key)
		return err
	}))
	for _, key := range keys {
		w.Must(w.Store.Table.Commit(w.T.Context(), store.Delete(key)))
	}
	return all
}

// Told returns the words of the notices that wait to be sent.
func (w *World) Told() (text string) {
	w.T.Helper()
	w.Must(w.Store.Table.Scan(w.T.Context(), "main/conversation/", func(item store.Item) error {
		input, err := store.Decode[conversation.Input](item.Data)
		if input.Kind == conversation.Notice {
			text += input.Text
		}
		return err
	}))
	return text
}

// Hear delivers events, and returns the one input that they must come to.
func (w *World) Hear(events ...Event) Stored {
	w.T.Helper()
	for _, event := range events {
		if !w.Offer(event) {
			w.T.Fatalf("%+v was not acknowledged", events)
		}
	}
	got := w.Take()
	if len(got) != 1 {
		w.T.Fatalf("%+v stored %+v, want one input", events, got)
	}
	return got[0]
}

// Ignore delivers an event that must be acknowledged and not stored.
func (w *World) Ignore(event Event) {
	w.T.Helper()
	if acknowledged, got := w.Offer(event), w.Take(); !acknowledged || len(got) > 0 {
		w.T.Errorf("%+v: acknowledged %t and stored %+v, want it ignored", event, acknowledged, got)
	}
}

// Message is a short answer.
func (w *World) Message(to messaging.Address, markdown string) channel.Outgoing {
	return channel.Outgoing{To: to, Kind: messaging.Answer, Piece: w.Sender.Split(markdown)[0], Key: conversation.Digest(markdown), Last: true}
}

// Send sends a message, and returns its id and the newest post.
func (w *World) Send(message channel.Outgoing) (string, Post) {
	w.T.Helper()
	id, err := w.Sender.Send(w.T.Context(), message)
	w.Must(err)
	posts := w.Posts()
	if len(posts) == 0 {
		w.T.Fatalf("%+v is not shown", message)
	}
	return id, posts[len(posts)-1]
}

// Fuzz checks that no proved body makes a receiver panic, or fail as if the fault were ours.
func Fuzz(f *testing.F, subject Subject) {
	const url = "https://talaria.test/"
	for _, event := range []Event{{}, {Group: true, Thread: true, Mention: true}, {File: true}, {Pressed: true}} {
		event.Account, event.Text = subject.Person, "/new"
		if request := subject.Request(f, url, event); request != nil {
			body, _ := io.ReadAll(request.Body) // It is in memory.
			f.Add(string(body))
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		w := NewWorld(t, subject)
		if response := w.Serve(w.Sign(t, w.URL, body)); response.Code >= http.StatusInternalServerError {
			t.Errorf("%q got %d", strings.ToValidUTF8(body, "?"), response.Code)
		}
	})
}

type flakyQueue struct {
	store.Queue
	down bool
}

func (q *flakyQueue) Ring(ctx context.Context, bell store.Doorbell) error {
	if q.down {
		return io.ErrClosedPipe
	}
	return q.Queue.Ring(ctx, bell)
}
