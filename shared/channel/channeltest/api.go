package channeltest

import (
	"crypto/hmac"
	"encoding/json"
	"hash"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Post is one message as its chat shows it now.
type Post struct {
	ID, Chat, Thread string
	// Markup is the text as it was sent.
	Markup string
	// Commands are those of its buttons.
	Commands []string
	File     []byte
	// Key, unless empty, keeps a second post with the same key from showing.
	Key string
	// Silent was sent so as to make no sound, and Edited has been changed since.
	Silent, Edited bool
}

// API is the common part of a stand-in for a platform. The handler adds the platform's own rules.
type API struct {
	*httptest.Server

	mu     sync.Mutex
	posts  []Post
	faults []http.HandlerFunc
	made   int
}

// NewAPI starts a stand-in on loopback, and stops it when the test ends. It serves FileData at /download.
func NewAPI(t testing.TB, handle func(*API, http.ResponseWriter, *http.Request)) *API {
	api := &API{}
	api.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.mu.Lock()
		serve := func(w http.ResponseWriter, r *http.Request) { handle(api, w, r) }
		if len(api.faults) > 0 {
			serve, api.faults = api.faults[0], api.faults[1:]
		} else if r.URL.Path == "/download" {
			serve = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, FileData) }
		}
		api.mu.Unlock()
		serve(w, r)
	}))
	t.Cleanup(api.Close)
	return api
}

// Fail has the next call answered with a status, a body and pairs of header names and values.
func (a *API) Fail(status int, body string, headers ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.faults = append(a.faults, func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// Show adds a post, or replaces the one with its ID or Key, and returns its ID.
func (a *API) Show(post Post) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, old := range a.posts {
		if old.ID == post.ID || post.Key != "" && old.Key == post.Key {
			post.Edited = old.ID == post.ID
			post.ID, post.Chat, post.Thread, post.Silent = old.ID, old.Chat, old.Thread, old.Silent
			a.posts[i] = post
			return post.ID
		}
	}
	a.made++
	post.ID = strconv.Itoa(9000 + a.made)
	a.posts = append(a.posts, post)
	return post.ID
}

// Delete removes a post, and reports whether there was one.
func (a *API) Delete(id string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := len(a.posts)
	a.posts = slices.DeleteFunc(a.posts, func(p Post) bool { return p.ID == id })
	return len(a.posts) < before
}

// Posts returns what the bot has sent, oldest first.
func (a *API) Posts() []Post {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.posts)
}

// Containing returns the posts that hold text.
func (a *API) Containing(text string) []Post {
	return slices.DeleteFunc(a.Posts(), func(p Post) bool { return !strings.Contains(p.Markup, text) })
}

// Object is a JSON object in a fixture.
type Object = map[string]any

// JSON encodes a fixture.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Answer writes a JSON response.
func Answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, JSON(value))
}

// FormFile is the content of an uploaded file, or nil.
func FormFile(r *http.Request, field string) []byte {
	part, _, err := r.FormFile(field)
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(part) // A short read shows as wrong data.
	return data
}

// NewRequest is a POST with pairs of header names and values. It can be handed to a handler or sent.
func NewRequest(t testing.TB, url, body string, headers ...string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return request
}

// HMAC lets a test sign as a platform does, without the code that it tests.
func HMAC(algorithm func() hash.Hash, key, text string) []byte {
	mac := hmac.New(algorithm, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
