// Package slacktest is a stand-in for Slack that refuses what Slack documents as invalid.
package slacktest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"talaria/shared/channel/channeltest"
)

// The stand-in's app.
const (
	Token  = "stand-in-slack-token"
	Secret = "stand-in-signing-secret"
	Bot    = "UBOT"
	// Thread is the one thread of the one channel, C1. Its root and two replies are there from the start.
	Thread = "1700000000.000100"
)

type object = channeltest.Object

// Server is the stand-in.
type Server struct {
	*channeltest.API
	uploaded atomic.Pointer[[]byte]
}

// New starts a stand-in.
func New(t testing.TB) *Server {
	s := &Server{}
	s.API = channeltest.NewAPI(t, func(_ *channeltest.API, w http.ResponseWriter, r *http.Request) {
		answer, fault := s.apply(r)
		if answer["ok"] = fault == ""; fault != "" {
			answer["error"] = fault
		}
		channeltest.Answer(w, http.StatusOK, answer)
	})
	return s
}

// Env returns the variables for this app.
func (s *Server) Env() map[string]string {
	return map[string]string{"SLACK_API_URL": s.URL, "SLACK_BOT_TOKEN": Token, "SLACK_SIGNING_SECRET": Secret}
}

func (s *Server) apply(r *http.Request) (answer object, fault string) {
	if r.URL.Path == "/upload" {
		data, _ := io.ReadAll(r.Body) // A short read shows as wrong data.
		s.uploaded.Store(&data)
		return object{}, ""
	}
	if r.Header.Get("Authorization") != "Bearer "+Token {
		return object{}, "invalid_auth"
	}
	switch r.URL.Path {
	case "/api/auth.test":
		return object{"user": "talaria", "user_id": Bot}, ""
	case "/api/chat.postMessage", "/api/chat.update":
		return s.post(r)
	case "/api/chat.delete":
		if r.FormValue("channel") == "" || !s.Delete(r.FormValue("ts")) {
			return object{}, "message_not_found"
		}
		return object{}, ""
	case "/api/files.getUploadURLExternal":
		if r.FormValue("filename") == "" || r.FormValue("length") == "" {
			return object{}, "invalid_arguments"
		}
		return object{"upload_url": s.URL + "/upload", "file_id": "F1"}, ""
	case "/api/files.completeUploadExternal":
		s.Show(channeltest.Post{Chat: r.FormValue("channel_id"), Thread: r.FormValue("thread_ts"), File: *s.uploaded.Load()})
		return object{}, ""
	case "/api/conversations.replies":
		return object{"messages": []object{
			{"ts": Thread, "user": "U1", "text": "Where shall we eat?"},
			{"ts": "1700000000.000200", "user": "U9", "text": "Fish &amp; chips"},
			{"ts": "1700000000.000300", "user": "U1", "text": "Too far"},
		}}, ""
	default:
		return object{}, "unknown_method"
	}
}

func (s *Server) post(r *http.Request) (answer object, fault string) {
	type text struct{ Text string }
	var body struct {
		Channel, Text, TS string
		Thread            string `json:"thread_ts"`
		Blocks            []struct {
			Text     text
			Elements []struct {
				Text  text
				Value string
			}
		}
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Text == "" {
		return object{}, "no_text"
	}
	if body.Channel == "CPRIVATE" {
		return object{}, "channel_not_found"
	}
	post := channeltest.Post{ID: body.TS, Chat: body.Channel, Thread: body.Thread, Markup: body.Text}
	for _, block := range body.Blocks {
		for _, button := range block.Elements {
			if utf8.RuneCountInString(button.Text.Text) > 75 {
				return object{}, "invalid_blocks"
			}
			post.Commands = append(post.Commands, button.Value)
		}
		if utf8.RuneCountInString(block.Text.Text) > 3000 {
			return object{}, "invalid_blocks"
		}
	}
	return object{"channel": body.Channel, "ts": s.Show(post)}, ""
}

// Sign is a proved request with any body.
func Sign(t testing.TB, url, body string) *http.Request {
	stamp := strconv.FormatInt(time.Now().Unix(), 10)
	return channeltest.NewRequest(t, url, body,
		"X-Slack-Request-Timestamp", stamp, "X-Slack-Signature", fmt.Sprintf("v0=%x", channeltest.HMAC(sha256.New, Secret, "v0:"+stamp+":"+body)))
}

// Callback wraps an event as the Events API does.
func Callback(event object) string {
	return channeltest.JSON(object{"type": "event_callback", "event": event, "authorizations": []object{{"user_id": Bot, "is_bot": true}}})
}

// Request is the webhook call for an event. An account's direct chat is D and its id.
func (s *Server) Request(t testing.TB, address string, event channeltest.Event) *http.Request {
	stamp := fmt.Sprintf("1700000001.%06d", event.ID)
	m := object{"type": "message", "channel": "D" + event.Account, "channel_type": "im", "user": event.Account, "ts": stamp}
	if event.Group {
		m["channel"], m["channel_type"] = "C1", "channel"
	}
	if event.Pressed {
		return Sign(t, address, "payload="+url.QueryEscape(channeltest.JSON(object{
			"type": "block_actions", "user": object{"id": event.Account}, "channel": object{"id": m["channel"]},
			"actions": []object{{"value": event.Text, "action_ts": stamp}},
		})))
	}
	m["text"] = map[bool]string{true: "<@" + Bot + "> "}[event.Mention] + escapes.Replace(event.Text)
	if event.Thread {
		m["thread_ts"] = Thread
	}
	if event.Bot || event.Own {
		m["bot_id"], m["user"] = "B1", cmp.Or(map[bool]string{true: Bot}[event.Own], event.Account)
	}
	if event.File {
		m["subtype"], m["files"] = "file_share", []object{{"name": "list.txt", "url_private_download": s.URL + "/download"}}
	}
	return Sign(t, address, Callback(m))
}

var escapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
