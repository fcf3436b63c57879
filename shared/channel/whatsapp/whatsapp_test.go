package whatsapp_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/whatsapp"
)

const secret, token = "It's a Secret to Everybody", "stand-in-access-token"

type object = channeltest.Object

type key struct{ ID, Title string }

type sent struct {
	To          string
	Text        struct{ Body string }
	Document    struct{ ID string }
	Template    json.RawMessage
	Interactive struct {
		Body   struct{ Text string }
		Action struct {
			Buttons  []struct{ Reply key }
			Sections []struct{ Rows []key }
		}
	}
}

func (m sent) post() (post channeltest.Post, valid bool) {
	action := m.Interactive.Action
	post = channeltest.Post{Chat: m.To, Markup: m.Text.Body + m.Interactive.Body.Text + string(m.Template), File: []byte(m.Document.ID)}
	valid = markup.Runes(m.Text.Body) <= 4096 && markup.Runes(m.Interactive.Body.Text) <= 1024 && len(action.Buttons) <= 3
	for _, button := range action.Buttons {
		post.Commands, valid = append(post.Commands, button.Reply.ID), valid && markup.Runes(button.Reply.Title) <= 20
	}
	for _, section := range action.Sections {
		for _, row := range section.Rows {
			post.Commands, valid = append(post.Commands, row.ID), valid && markup.Runes(row.Title) <= 24
		}
	}
	return post, valid
}

var takenTypes = regexp.MustCompile(`^(text/plain|image/(jpeg|png)|audio/|video/(mp4|3gpp)|application/(pdf|msword|vnd\.ms-|vnd\.openxmlformats-))`)

func graph(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	var m sent
	switch path := strings.TrimPrefix(r.URL.Path, "/v24.0"); {
	case r.Header.Get("Authorization") != "Bearer "+token:
		channeltest.Answer(w, 401, object{"error": object{"code": 190}})
	case path == "/55":
		channeltest.Answer(w, 200, object{"display_phone_number": "15550100"})
	case path == "/list":
		channeltest.Answer(w, 200, object{"url": api.URL + "/download", "file_size": 19})
	case path == "/55/media" && takenTypes.MatchString(r.FormValue("type")):
		channeltest.Answer(w, 200, object{"id": string(channeltest.FormFile(r, "file"))})
	case path == "/55/messages" && json.NewDecoder(r.Body).Decode(&m) == nil:
		if post, valid := m.post(); valid {
			channeltest.Answer(w, 200, object{"messages": []object{{"id": api.Show(post)}}})
			return
		}
		fallthrough
	default:
		channeltest.Answer(w, 400, object{"error": object{"code": 100}})
	}
}

func sign(t testing.TB, url, body string) *http.Request {
	return channeltest.NewRequest(t, url, body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", channeltest.HMAC(sha256.New, secret, body)))
}

func notification(field, item string) string {
	return `{"entry":[{"changes":[{"field":"messages","value":{"` + field + `":[` + item + `]}}]}]}`
}

func subject(t testing.TB) (channeltest.Subject, *channeltest.API) {
	api := channeltest.NewAPI(t, graph)
	return channeltest.Subject{
		Description: whatsapp.Describe(), Person: "4470001", Stranger: "4470009", Sign: sign, Posts: api.Posts,
		Env: map[string]string{
			whatsapp.APIVariable: api.URL, whatsapp.NumberVariable: "55", whatsapp.TokenVariable: token,
			whatsapp.SecretVariable: secret, whatsapp.VerifyVariable: "stand-in-verify",
		},
		Request: func(t testing.TB, url string, event channeltest.Event) *http.Request {
			m := object{"id": fmt.Sprint("wamid.", event.ID), "from": event.Account}
			switch {
			case event.File:
				m["document"] = object{"id": "list", "caption": event.Text}
			case event.Pressed:
				m["interactive"] = object{"button_reply": object{"id": event.Text}}
			default:
				m["text"] = object{"body": event.Text}
			}
			return sign(t, url, notification("messages", channeltest.JSON(m)))
		},
		Handshake: func(t testing.TB, url string) (*http.Request, string) {
			request := channeltest.NewRequest(t, url+"?hub.mode=subscribe&hub.verify_token=stand-in-verify&hub.challenge=1158", "")
			request.Method = http.MethodGet
			return request, "1158"
		},
		RateLimit: func() { api.Fail(400, `{"error":{"code":131056}}`) },
		Outage:    func() { api.Fail(400, `{"error":{"code":131016,"message":"`+token+`"}}`) },
		Limit:     4096, Length: markup.UTF16,
	}, api
}

func open(t *testing.T) channeltest.Subject {
	s, _ := subject(t)
	return s
}

func TestConformance(t *testing.T) { channeltest.Run(t, open) }

func FuzzReceive(f *testing.F) {
	s, _ := subject(f)
	channeltest.Fuzz(f, s)
}

func TestThePublishedSignatureIsTaken(t *testing.T) {
	w := channeltest.NewWorld(t, open(t))
	const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	for body, want := range map[string]int{"Hello, World!": http.StatusBadRequest, "Hello, World?": http.StatusUnauthorized} {
		if got := w.Serve(channeltest.NewRequest(t, w.URL, body, "X-Hub-Signature-256", signature)).Code; got != want {
			t.Errorf("%q got %d, want %d", body, got, want)
		}
	}
}

func TestWhatBecomesOfAMessage(t *testing.T) {
	for content, want := range map[string]string{
		`"location":{"latitude":1.5,"longitude":2}`:                                 "[location 1.5, 2]",
		`"contacts":[{"name":{"formatted_name":"Bo"},"phones":[{"phone":"+1 5"}]}]`: "[contact Bo, +1 5]",
		`"button":{"payload":"yes-1","text":"Yes"}`:                                 "Yes",
		`"context":{"frequently_forwarded":true},"text":{"body":"/new"}`:            "/newa forwarded message",
		`"reaction":{"emoji":"x"}`:                                                  "",
	} {
		w, got := channeltest.NewWorld(t, open(t)), ""
		w.Serve(sign(t, w.URL, notification("messages", `{"id":"1","from":"4470001",`+content+`}`)))
		for _, in := range w.Take() {
			got += in.Text + in.Taint
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", content, got, want)
		}
	}
}

func TestAReminderOutsideTheWindowArrivesOnceThePersonWrites(t *testing.T) {
	lapsed := map[string]string{"heard": fmt.Sprint(time.Now().Add(-30 * time.Hour).Unix())}
	for _, how := range []string{"known", "refused", "reported later"} {
		t.Run(how, func(t *testing.T) {
			s, api := subject(t)
			w, to := channeltest.NewWorld(t, s), messaging.Address{Platform: "whatsapp", Chat: s.Person}
			switch how {
			case "known":
				to.Extra = lapsed
			case "refused":
				api.Fail(400, `{"error":{"code":131047}}`)
			default:
				api.Fail(200, `{"messages":[{"id":"wamid.late"}]}`)
			}
			_, err := w.Sender.Send(t.Context(), w.Message(to, "Call Bo"))
			if errors.Is(err, channel.ErrRejected) != (how != "reported later") || len(api.Posts()) > 0 {
				t.Errorf("Send = %v, and the chat shows %+v", err, api.Posts())
			}
			w.Serve(sign(t, w.URL, notification("statuses", `{"id":"wamid.late","status":"failed","errors":[{"code":131047}]}`)))
			for id := range 2 {
				w.Send(w.Message(w.Hear(channeltest.Event{ID: id, Text: "hi"}).From, "Hello"))
			}
			w.Send(w.Message(to, "The window is open again"))
			if len(api.Containing("Call Bo")) != 1 || len(api.Posts()) != 4 {
				t.Errorf("the chat shows %+v", api.Posts())
			}
		})
	}
	s := open(t)
	s.Env[whatsapp.TemplateVariable] = "reminder:en_GB"
	w := channeltest.NewWorld(t, s)
	if _, post := w.Send(w.Message(messaging.Address{Chat: s.Person, Extra: lapsed}, "Call\nBo")); !strings.Contains(post.Markup, `"text":"Call Bo"`) {
		t.Errorf("with a template the chat shows %+v", post)
	}
}

func TestWhatCannotBeReadGetsAnAnswerButOnlyForSomeoneAllowed(t *testing.T) {
	for message, want := range map[string]string{
		`"from":"4470001","type":"unsupported","unsupported":{"type":"poll_creation"}`: "I cannot read a poll. Please send it as text, a picture or a file.",
		`"from":"4470001","type":"order","order":{}`:                                   "I cannot read an order",
		`"from":"4470001","type":"reaction","reaction":{"emoji":"x"}`:                  "",
		`"from":"4470009","type":"order","order":{}`:                                   "I do not know you yet",
	} {
		w := channeltest.NewWorld(t, open(t))
		w.Serve(sign(t, w.URL, notification("messages", `{"id":"1",`+message+`}`)))
		if got := w.Told(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s was answered with %q, want %q", message, got, want)
		}
	}
}

func TestAFileGoesUnderATypeThatWhatsAppTakesOrTheChatIsToldWhyNot(t *testing.T) {
	for _, tc := range []struct {
		file  channel.File
		taken bool
	}{
		{channel.File{Name: "costs.XLSX", MediaType: "application/zip", Data: []byte("PK\x00")}, true},
		{channel.File{Name: "data.json", MediaType: "application/json", Data: []byte("{}")}, true},
		{channel.File{Name: "all.zip", MediaType: "application/zip", Data: []byte("PK\x00")}, false},
	} {
		w := channeltest.NewWorld(t, open(t))
		_, post := w.Send(channel.Outgoing{To: w.Hear(channeltest.Event{Text: "hi"}).From, File: &tc.file})
		if sent := string(post.File) == string(tc.file.Data); sent != tc.taken || !sent && !strings.Contains(post.Markup, "would not take all.zip") {
			t.Errorf("%s became %+v", tc.file.Name, post)
		}
	}
}
