package discord_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/discord"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/platform"
)

const token, bot = "stand-in-discord-token", "700"

type object = channeltest.Object

func privateKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }

// serve shows a follow-up in the chat that its token names, with the thread "follow-up".
func serve(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	path := append(strings.Split(strings.TrimPrefix(r.URL.Path, "/api/v10/"), "/"), "", "", "")
	switch {
	case r.Header.Get("Authorization") != "Bot "+token:
		channeltest.Answer(w, 401, object{"code": 0})
	case r.Method == http.MethodDelete && api.Delete(path[len(path)-4]):
		w.WriteHeader(http.StatusNoContent)
	case path[0] == "applications":
		channeltest.Answer(w, 200, object{"id": "70", "name": "Talaria", "bot": object{"id": bot}})
	case path[0] == "users":
		channeltest.Answer(w, 200, object{"id": "dm42"})
	case path[0] == "webhooks":
		show(api, w, r, channeltest.Post{Chat: path[2], Thread: "follow-up", ID: path[4]})
	case path[1] == "42":
		channeltest.Answer(w, 404, object{"code": 10003})
	default:
		show(api, w, r, channeltest.Post{Chat: path[1], ID: path[3]})
	}
}

func show(api *channeltest.API, w http.ResponseWriter, r *http.Request, post channeltest.Post) {
	var body struct {
		Content, Nonce string
		Flags          int
		Mentions       *struct{ Parse []string } `json:"allowed_mentions"`
		Components     []struct {
			Components []struct {
				Label string
				ID    string `json:"custom_id"`
			}
		}
	}
	decoder := json.NewDecoder(r.Body)
	if post.File = channeltest.FormFile(r, "files[0]"); post.File != nil {
		decoder = json.NewDecoder(strings.NewReader(r.FormValue("payload_json")))
	}
	valid := decoder.Decode(&body) == nil && markup.Runes(body.Content) <= 2000 && len(body.Nonce) <= 25 && body.Mentions != nil
	for _, row := range body.Components {
		for _, button := range row.Components {
			post.Commands, valid = append(post.Commands, button.ID), valid && len(row.Components) <= 5 && markup.Runes(button.Label) <= 80
		}
	}
	post.Silent = body.Flags&4096 != 0
	if post.Markup, post.Key = body.Content, body.Nonce; valid {
		channeltest.Answer(w, 200, object{"id": api.Show(post)})
	} else {
		channeltest.Answer(w, 400, object{"code": 50035})
	}
}

func sign(t testing.TB, url, body string) *http.Request {
	stamp := fmt.Sprint(time.Now().Unix())
	return channeltest.NewRequest(t, url, body,
		"X-Signature-Timestamp", stamp, "X-Signature-Ed25519", hex.EncodeToString(ed25519.Sign(privateKey(), []byte(stamp+body))))
}

// interact returns nil for what only the socket brings.
func interact(t testing.TB, url string, event channeltest.Event) *http.Request {
	if !event.Pressed && (event.Group || event.File || event.Own) {
		return nil
	}
	i := object{
		"id": fmt.Sprint(event.ID), "type": 2, "application_id": "70", "token": "dm42", "channel_id": "dm42", "user": object{"id": event.Account},
		"data": object{"name": "ask", "options": []object{{"name": "message", "value": event.Text}}},
	}
	if name, rest, _ := strings.Cut(event.Text, " "); event.Pressed {
		i["type"], i["data"] = 3, object{"custom_id": event.Text}
	} else if strings.HasPrefix(name, "/") {
		i["data"] = object{"name": name[1:], "options": []object{{"name": "text", "value": rest}}}
	}
	return sign(t, url, channeltest.JSON(i))
}

func messageOf(event channeltest.Event, api *channeltest.API) []byte {
	m := object{"id": fmt.Sprint(event.ID), "channel_id": "dm42", "content": event.Text, "author": object{"id": event.Account, "bot": event.Bot}}
	if event.Own {
		m["author"] = object{"id": bot}
	}
	if event.Group {
		m["guild_id"], m["channel_id"] = "1", "general"
	}
	if event.Mention {
		m["content"], m["mentions"] = "<@"+bot+"> "+event.Text, []object{{"id": bot}}
	}
	if event.File {
		m["attachments"] = []object{{"url": api.URL + "/download", "filename": "list.txt"}}
	}
	return []byte(channeltest.JSON(m))
}

func subject(t testing.TB) channeltest.Subject {
	api := channeltest.NewAPI(t, serve)
	return channeltest.Subject{
		Description: discord.Describe(), Person: "42", Stranger: "66", Groups: true, Bots: true, Keyed: true,
		Env:     map[string]string{discord.APIVariable: api.URL, discord.TokenVariable: token, discord.KeyVariable: hex.EncodeToString(privateKey()[32:])},
		Request: interact, Sign: sign, Posts: api.Posts,
		Deliver: func(t testing.TB, event channeltest.Event, with platform.Listening) {
			messages, err := discord.TranslateMessage(messageOf(event, api), bot, nil)
			if err != nil || with.Accept(t.Context(), messages[0]) != nil {
				t.Errorf("%+v was not taken: %v", event, err)
			}
		},
		Handshake: func(t testing.TB, url string) (*http.Request, string) {
			return sign(t, url, `{"type":1}`), `{"type":1}`
		},
		RateLimit: func() { api.Fail(429, `{"retry_after":6.5}`) },
		Outage:    func() { api.Fail(502, token) },
		Limit:     2000, Length: markup.UTF16,
		Visible: func(text string) (string, error) {
			if strings.Contains(text, "\n````\n") {
				return "", errors.New("a fence is too long")
			}
			return text, nil
		},
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }

func FuzzMessage(f *testing.F) {
	f.Add(`{"id":"1","channel_id":"2","content":"<@700>","referenced_message":{},"message_snapshots":[{}]}`)
	f.Fuzz(func(t *testing.T, payload string) {
		if _, err := discord.TranslateMessage([]byte(payload), bot, func(string) string { return "9" }); err != nil && !errors.Is(err, channel.ErrMalformed) {
			t.Error(err)
		}
	})
}

func TestASlowAnswerGoesAsABotMessage(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	if response := w.Serve(interact(t, w.URL, channeltest.Event{Account: "42", Text: "think hard"})); response.Body.String() != `{"type":5}` {
		t.Fatalf("the command got %s, want it deferred", response.Body)
	}
	to := w.Take()[0].From
	_, prompt := w.Send(w.Message(to, "soon"))
	to.Extra["issued"] = fmt.Sprint(time.Now().Add(-20 * time.Minute).Unix())
	if _, late := w.Send(w.Message(to, "late")); prompt.Thread != "follow-up" || late.Thread != "" || late.Chat != "dm42" {
		t.Errorf("the answers are %+v and %+v", prompt, late)
	}
}

func TestAPersonIsReachedByTheirOwnID(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	if _, post := w.Send(w.Message(messaging.Address{Chat: "42"}, "report")); post.Chat != "dm42" {
		t.Errorf("the report is %+v", post)
	}
}
