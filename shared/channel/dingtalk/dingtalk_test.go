package dingtalk

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
)

const secret = "stand-in-secret"

type object = channeltest.Object

func robotAPI(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	var body struct {
		AppSecret, MsgParam, RobotCode string
		UserIDs                        []string
	}
	var values map[string]string
	upload := channeltest.FormFile(r, "media")
	_ = json.NewDecoder(r.Body).Decode(&body)
	switch path := r.URL.RequestURI(); {
	case path == "/v1.0/oauth2/accessToken" && body.AppSecret == secret:
		fmt.Fprint(w, `{"accessToken":"t1","expireIn":7200}`)
	case path == "/media/upload?type=file&access_token=t1":
		channeltest.Answer(w, 200, object{"media_id": string(upload)})
	case r.Header.Get("X-Acs-Dingtalk-Access-Token") != "t1" || body.RobotCode != "ding1":
		channeltest.Answer(w, 400, object{"code": "InvalidAuthentication"})
	case path == "/v1.0/robot/messageFiles/download":
		channeltest.Answer(w, 200, object{"downloadUrl": api.URL + "/download"})
	case path == "/v1.0/robot/oToMessages/batchSend" && json.Unmarshal([]byte(body.MsgParam), &values) == nil:
		channeltest.Answer(w, 200, object{"processQueryKey": api.Show(channeltest.Post{Chat: body.UserIDs[0], Markup: values["content"], File: []byte(values["mediaId"])})})
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func signAt(t testing.TB, url, body string, at time.Time) *http.Request {
	stamp := fmt.Sprint(at.UnixMilli())
	return channeltest.NewRequest(t, url, body, "timestamp", stamp, "sign", base64.StdEncoding.EncodeToString(channeltest.HMAC(sha256.New, secret, stamp+"\n"+secret)))
}

func sign(t testing.TB, url, body string) *http.Request { return signAt(t, url, body, time.Now()) }

func subject(t testing.TB) channeltest.Subject {
	api := channeltest.NewAPI(t, robotAPI)
	return channeltest.Subject{
		Description: Describe(), Person: "ada", Stranger: "eve", Groups: true, Sign: sign, Posts: api.Posts, Limit: maxMessageBytes, Length: markup.Bytes,
		Env: map[string]string{APIVariable: api.URL, ClientVariable: "ding1", SecretVariable: secret},
		Request: func(t testing.TB, url string, event channeltest.Event) *http.Request {
			m := object{"msgId": fmt.Sprint(event.ID), "conversationId": "cid1", "conversationType": "1", "senderStaffId": event.Account, "isInAtList": event.Mention}
			if event.Group {
				m["conversationType"] = "2"
			}
			if event.File {
				m["content"] = object{"richText": []object{{"text": event.Text}, {"downloadCode": "list"}}}
			} else {
				m["text"] = object{"content": " " + event.Text}
			}
			return sign(t, url, channeltest.JSON(m))
		},
		RateLimit: func() { api.Fail(403, `{"code":"Forbidden.AccessDenied.QpsLimitForApi"}`) }, Outage: func() { api.Fail(500, secret) },
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }

func TestASignatureLapsesAfterAnHour(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	if got := w.Serve(signAt(t, w.URL, "{}", time.Now().Add(-61*time.Minute))).Code; got != http.StatusUnauthorized {
		t.Errorf("the status is %d", got)
	}
}
