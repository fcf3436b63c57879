package wecom

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
)

// The token, key, company and handshake are those of WeCom's published sample.
const secret, token, key, corp = "stand-in-secret", "QDG6eK", "jWmYm7qr5nMoAUwZRjGtBxmz3KA1tkAj3ykkR6q2B2C", "wx5823bf96d3bd56c7"

func handshake(t testing.TB, address string) (*http.Request, string) {
	request := channeltest.NewRequest(t, address+"?msg_signature=5c45ff5e21c57e6ad56bac8758b79b1d9ac89fd3&timestamp=1409659589&nonce=263014780&echostr="+
		url.QueryEscape("P9nAzCzyDtyTWESHep1vC5X9xho/qYX3Zpb4yKa9SKld1DsH3Iyt3tP3zNdtp+4RPcs8TgAE7OaBO+FZXvnaqQ=="), "")
	request.Method = http.MethodGet
	return request, "1616140317555161061"
}

func workAPI(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	var m struct {
		ToUser     string
		Text, File map[string]string
	}
	switch path := r.URL.Path; {
	case path == "/cgi-bin/gettoken" && r.URL.Query().Get("corpsecret") == secret:
		fmt.Fprint(w, `{"access_token":"t1","expires_in":7200}`)
	case r.URL.Query().Get("access_token") != "t1":
		fmt.Fprint(w, `{"errcode":40014}`)
	case path == "/cgi-bin/media/get":
		fmt.Fprint(w, channeltest.FileData)
	case path == "/cgi-bin/media/upload":
		channeltest.Answer(w, 200, channeltest.Object{"media_id": string(channeltest.FormFile(r, "media"))})
	case path == "/cgi-bin/message/send" && json.NewDecoder(r.Body).Decode(&m) == nil && len(m.Text["content"]) <= 2048:
		channeltest.Answer(w, 200, channeltest.Object{"msgid": api.Show(channeltest.Post{Chat: m.ToUser, Markup: m.Text["content"], File: []byte(m.File["media_id"])})})
	default:
		fmt.Fprint(w, `{"errcode":40058}`)
	}
}

func sign(t testing.TB, address, body string) *http.Request {
	raw, _ := base64.RawStdEncoding.DecodeString(key)
	block, _ := aes.NewCipher(raw)
	data := append(binary.BigEndian.AppendUint32(make([]byte, 16), uint32(len(body))), body+corp...)
	padding := 32 - len(data)%32
	data = append(data, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, raw[:16]).CryptBlocks(data, data)
	sealed := base64.StdEncoding.EncodeToString(data)
	proof := sha1.Sum([]byte(strings.Join(slices.Sorted(slices.Values([]string{token, "1", "2", sealed})), "")))
	return channeltest.NewRequest(t, fmt.Sprintf("%s?timestamp=1&nonce=2&msg_signature=%x", address, proof), "<xml><Encrypt>"+sealed+"</Encrypt></xml>")
}

func subject(t testing.TB) channeltest.Subject {
	api := channeltest.NewAPI(t, workAPI)
	return channeltest.Subject{
		Description: Describe(), Person: "ada", Stranger: "eve", Sign: sign, Handshake: handshake, Posts: api.Posts, Limit: 2048, Length: markup.Bytes,
		Env: map[string]string{APIVariable: api.URL, CorpVariable: corp, SecretVariable: secret, AgentVariable: "1", TokenVariable: token, KeyVariable: key},
		Request: func(t testing.TB, address string, event channeltest.Event) *http.Request {
			content := "<Content><![CDATA[" + event.Text + "]]></Content>"
			if event.File {
				content = "<MediaId>list</MediaId>"
			}
			return sign(t, address, fmt.Sprintf("<xml><MsgId>%d</MsgId><FromUserName>%s</FromUserName>%s</xml>", event.ID, event.Account, content))
		},
		Forge:     func(r *http.Request) { r.URL.RawQuery += "0" },
		RateLimit: func() { api.Fail(200, `{"errcode":45009}`) }, Outage: func() { api.Fail(200, `{"errcode":-1,"errmsg":"`+secret+`"}`) },
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func TestALocationArrivesAsWords(t *testing.T) {
	for label, want := range map[string]string{"Canton Tower": "[location 23.1, 113.3: Canton Tower]", "": "[location 23.1, 113.3]"} {
		request := sign(t, "http://127.0.0.1/", "<xml><MsgId>1</MsgId><FromUserName>ada</FromUserName><MsgType>location</MsgType>"+
			"<Location_X>23.1</Location_X><Location_Y>113.3</Location_Y><Label>"+label+"</Label></xml>")
		body, _ := io.ReadAll(request.Body) // It is in memory.
		if got, err := newReceiver(subject(t).Env).Receive(request, body); err != nil || len(got.Messages) != 1 || got.Messages[0].Text != want {
			t.Errorf("got %+v (%v), want %q", got.Messages, err, want)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add("<xml><MsgId>1</MsgId><FromUserName>ada</FromUserName><Content>hi</Content></xml>")
	channeltest.Fuzz(f, subject(f))
}
