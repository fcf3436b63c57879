package matrix

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
	"talaria/shared/store/inmemory"
)

const token, secret, bot, ada = "stand-in-token", "stand-in-secret", "@talaria:m.test", "@ada:m.test"

type homeserver struct{ joined atomic.Bool }

func (h *homeserver) serve(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var e event
	switch route := strings.TrimPrefix(r.URL.Path, clientAPI); {
	case r.Header.Get("Authorization") != "Bearer "+token:
		w.WriteHeader(http.StatusUnauthorized)
	case route == "/account/whoami":
		channeltest.Answer(w, 200, object{"user_id": bot})
	case route == "/sync":
		said := eventOf(channeltest.Event{Account: ada, Text: "since:" + r.URL.Query().Get("since")})
		channeltest.Answer(w, 200, object{"next_batch": "b1", "rooms": object{"join": object{"!old": object{"timeline": object{"events": []object{said}}}}}})
	case route == "/rooms/!old/joined_members":
		channeltest.Answer(w, 200, object{"joined": object{bot: object{}, ada: object{}}})
	case route == "/_matrix/media/v3/upload":
		channeltest.Answer(w, 200, object{"content_uri": url.PathEscape(string(body))})
	case route == "/_matrix/client/v1/media/download/m.test/list":
		fmt.Fprint(w, channeltest.FileData)
	case strings.HasSuffix(route, "/join"):
		h.joined.Store(true)
		fmt.Fprint(w, "{}")
	case !h.joined.Load():
		channeltest.Answer(w, 403, object{"errcode": "M_FORBIDDEN"})
	case r.Method == http.MethodPut && json.Unmarshal(body, &e.Content) == nil:
		file, _ := url.PathUnescape(e.Content.Media)
		post := channeltest.Post{Chat: strings.Split(route, "/")[2], Thread: e.Content.Relation.Event, Markup: e.Content.Body, Key: path.Base(route), File: []byte(file)}
		channeltest.Answer(w, 200, object{"event_id": api.Show(post)})
	}
}

func eventOf(event channeltest.Event) object {
	content := object{"msgtype": "m.text", "body": event.Text}
	e := object{"event_id": fmt.Sprint("$", event.ID), "type": "m.room.message", "room_id": "!direct", "sender": event.Account, "content": content}
	if event.Group {
		e["room_id"] = "!group"
	}
	if event.Mention {
		content["body"], content["m.mentions"] = "Talaria: "+event.Text, object{"user_ids": []string{bot}}
	}
	switch {
	case event.Thread:
		content["m.relates_to"] = object{"rel_type": "m.thread", "event_id": "$root"}
	case event.File:
		content["url"] = "mxc://m.test/list"
	case event.Bot:
		content["msgtype"] = "m.notice"
	case event.Own:
		e["sender"] = bot
	}
	return e
}

func invitation(sender, invited string) object {
	return object{"event_id": "$" + invited, "type": "m.room.member", "room_id": "!direct", "sender": sender, "state_key": invited, "content": object{"membership": "invite", "is_direct": true}}
}

func sign(t testing.TB, url, body string) *http.Request {
	return channeltest.NewRequest(t, url+"/_matrix/app/v1/transactions/1", body, "Authorization", "Bearer "+secret)
}

func transaction(t testing.TB, url string, events ...object) *http.Request {
	return sign(t, url, channeltest.JSON(object{"events": events}))
}

func subject(t testing.TB) channeltest.Subject {
	api := channeltest.NewAPI(t, new(homeserver).serve)
	return channeltest.Subject{
		Description: Describe(), Person: ada, Stranger: "@eve:m.test", Groups: true, Threads: true, Bots: true, Keyed: true,
		Env:  map[string]string{ServerVariable: api.URL, TokenVariable: token, SecretVariable: secret, BotVariable: bot},
		Sign: sign, Posts: api.Posts, Limit: maxMessageBytes, Length: markup.Bytes,
		Request: func(t testing.TB, url string, event channeltest.Event) *http.Request {
			return transaction(t, url, invitation(bot, ada), eventOf(event))
		},
		RateLimit: func() { api.Fail(429, `{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":2000}`) }, Outage: func() { api.Fail(502, token) },
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }

func TestARoomIsDirectUntilAThirdAccountIsInvited(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	for i, invited := range []string{bot, "@eve:m.test"} {
		w.Serve(transaction(t, w.URL, invitation(ada, invited), eventOf(channeltest.Event{ID: i, Account: ada, Text: "/new"})))
		got := w.Take()
		if len(got) != 2-i || got[0].From.Group != (invited != bot) {
			t.Errorf("with %s invited, stored %+v", invited, got)
		}
	}
}

func TestAnInvitationHasOneIDHoweverItComes(t *testing.T) {
	pushed := event{ID: "$1", Type: "m.room.member", Room: "!direct", Sender: ada, Subject: bot}
	pushed.Content.Membership = "invite"
	synced := pushed
	synced.ID = ""
	if a, b := pushed.incoming(bot, true)[0].ID, synced.incoming(bot, true)[0].ID; a != b {
		t.Errorf("the ids are %q and %q", a, b)
	}
}

func TestAnInvitationAfterAStayIsANewOne(t *testing.T) {
	r := receiver{secret, bot, records{"main", inmemory.New().Table}}
	joined := object{"event_id": "$joined", "type": "m.room.member", "room_id": "!direct", "sender": bot, "state_key": bot, "content": object{"membership": "join"}}
	body := channeltest.JSON(object{"events": []object{invitation(ada, bot), invitation(ada, bot), joined, invitation(ada, bot)}})
	got, err := r.Receive(sign(t, "http://talaria.test", body), []byte(body))
	if m := got.Messages; err != nil || len(m) != 3 || m[0].ID != m[1].ID || m[2].ID == m[0].ID {
		t.Errorf("messages = %+v, %v; want only the last with another id", m, err)
	}
}

func TestSyncingPassesOverWhatWasSaidBeforeTheInvitation(t *testing.T) {
	timeline := []object{eventOf(channeltest.Event{ID: 1, Account: ada, Text: "old"}), invitation(ada, bot), eventOf(channeltest.Event{ID: 2, Account: ada, Text: "new"})}
	var b batch
	if err := json.Unmarshal([]byte(channeltest.JSON(object{"rooms": object{"join": object{"!room": object{"timeline": object{"events": timeline}}}}})), &b); err != nil {
		t.Fatal(err)
	}
	if got := b.events(bot, false); len(got) != 1 || got[0].Content.Body != "new" {
		t.Errorf("events = %+v, want only the new message", got)
	}
}

func TestSyncingPassesOverHistoryAndCountsMembers(t *testing.T) {
	if in := channeltest.NewWorld(t, subject(t)).Listen(1)[0]; in.Text != "since:b1" || in.From.Group || in.From.Chat != "!old" {
		t.Errorf("heard %+v", in)
	}
}
