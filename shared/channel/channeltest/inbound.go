package channeltest

import (
	"net/http"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

func checkDescription(w *World) {
	for _, variable := range w.Description.Variables {
		if shelf := w.Config.Declared.ShelfOf(variable.Name); (shelf == store.Inbound) != (variable.Shelf == store.Inbound) {
			w.T.Errorf("%s is described as %q, but config keeps it on the %s shelf", variable.Name, variable.Shelf, shelf)
		}
	}
	if missing := w.Description.Missing(w.Config.Env); len(missing) > 0 || w.Description.Begun(nil) {
		w.T.Errorf("the subject lacks %v, or an empty home counts as set up", missing)
	}
	if identity, err := w.Description.Check(w.T.Context(), w.Config); err != nil || identity.Name == "" {
		w.T.Errorf("Check = %+v, %v", identity, err)
	}
	empty := &config.Config{Agent: config.MainAgent}
	if _, err := w.Description.Sender(empty, w.Store.Store); err == nil {
		w.T.Error("a sender was built with no settings")
	}
	if build := w.Description.Receiver; build != nil && build(empty, w.Store.Store) != nil {
		w.T.Error("the route is open with no secret")
	}
}

func checkVerification(w *World) {
	if w.Request == nil {
		return // Nothing comes by HTTP.
	}
	forged := w.Request(w.T, w.URL, Event{ID: 1, Account: w.Person, Text: "hi"})
	if w.Forge != nil {
		w.Forge(forged)
	} else {
		clear(forged.Header)
	}
	if code := w.Serve(forged).Code; code != http.StatusUnauthorized && code != http.StatusForbidden {
		w.T.Errorf("a forged request got %d", code)
	}
	for _, body := range []string{"", "null", "[]", "{}", `{"type":`, "\xff"} {
		if code := w.Serve(w.Sign(w.T, w.URL, body)).Code; code >= http.StatusInternalServerError {
			w.T.Errorf("the body %q got %d", body, code)
		}
	}
	if w.Handshake != nil {
		request, want := w.Handshake(w.T, w.URL)
		if response := w.Serve(request); response.Code != http.StatusOK || !strings.Contains(response.Body.String(), want) {
			w.T.Errorf("the handshake got %d %q, want %q", response.Code, response.Body, want)
		}
	}
	if got := w.Take(); len(got) > 0 {
		w.T.Errorf("stored %+v", got)
	}
}

func checkDedup(w *World) {
	first := Event{ID: 7001, Text: "ok"}
	w.Hear(first, first)
	w.Ignore(first)
	w.Hear(Event{ID: 7002, Text: "ok"})
}

func checkRetry(w *World) {
	event := Event{ID: 1, Text: "hi"}
	w.queue.down = true
	if w.Offer(event) {
		w.T.Error("a message was acknowledged though no worker was rung")
	}
	w.queue.down = false
	if w.Hear(event); len(w.Store.TakeDoorbells()) == 0 {
		w.T.Error("the retry rang no worker")
	}
}

func checkBots(w *World) {
	w.Ignore(Event{ID: 1, Account: w.Stranger, Text: "hi"})
	if w.Bots {
		w.Ignore(Event{ID: 2, Own: true, Text: "hi"})
		w.Ignore(Event{ID: 3, Bot: true, Group: w.Groups, Mention: w.Groups, Text: "thanks"})
	}
}

func checkDirect(w *World) {
	const text = "is 3 < 5 & 🦊 > é?"
	in := w.Hear(Event{ID: 1, Text: text})
	if in.Text != text || in.Kind != conversation.Chat || in.From.Group || in.Profile.Scope != "person:owner" || in.Taint != "" {
		w.T.Errorf("stored %+v", in)
	}
	if _, post := w.Send(w.Message(in.From, "yes")); post.Chat != in.From.Chat || !strings.Contains(post.Markup, "yes") {
		w.T.Errorf("the answer to %+v is %+v", in.From, post)
	}
	if in := w.Hear(Event{ID: 2, Text: "/title my list"}); in.Kind != conversation.Command || in.Text != "/title my list" {
		w.T.Errorf("a command was stored as %+v", in)
	}
}

func checkGroups(w *World) {
	if !w.Groups {
		return
	}
	w.Ignore(Event{ID: 1, Group: true, Text: "lunch?"})
	in := w.Hear(Event{ID: 2, Group: true, Mention: true, Text: "lunch?"})
	if in.Text != "lunch?" || !in.From.Group || !strings.HasPrefix(in.Profile.Scope, "group:") {
		w.T.Errorf("a mention was stored as %+v", in)
	}
	if !w.Threads {
		return
	}
	reply := w.Hear(Event{ID: 3, Group: true, Thread: true, Mention: true, Text: "and here?"})
	if reply.Conversation == in.Conversation || reply.Profile.Scope != in.Profile.Scope {
		w.T.Errorf("a thread is %s in %s, and its group %s in %s", reply.Conversation, reply.Profile.Scope, in.Conversation, in.Profile.Scope)
	}
	if _, post := w.Send(w.Message(reply.From, "here")); post.Thread == "" || post.Thread != reply.From.Thread {
		w.T.Errorf("the answer to %+v is %+v", reply.From, post)
	}
}
