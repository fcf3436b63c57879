package wecom

import (
	"crypto/aes"
	"crypto/sha1" //nolint:gosec // WeCom's choice.
	"encoding/base64"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/cbc"
	"talaria/shared/config"
)

type receiver struct {
	token, corp string
	key         []byte
}

func newReceiver(env config.Env) receiver {
	key, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(env[KeyVariable], "=")) // A wrong key opens nothing.
	return receiver{env[TokenVariable], env[CorpVariable], key}
}

type message struct {
	Sealed    string `xml:"Encrypt"`
	ID        string `xml:"MsgId"`
	Type      string `xml:"MsgType"`
	Sender    string `xml:"FromUserName"`
	Text      string `xml:"Content"`
	Media     string `xml:"MediaId"`
	Link      string `xml:"Url"`
	Latitude  string `xml:"Location_X"`
	Longitude string `xml:"Location_Y"`
	Place     string `xml:"Label"`
}

func (r receiver) Receive(request *http.Request, body []byte) (none channel.Delivery, err error) {
	query := request.URL.Query()
	if request.Method == http.MethodGet {
		echo, err := r.open(query, strings.ReplaceAll(query.Get("echostr"), " ", "+"))
		return channel.Delivery{Response: echo, ResponseType: "text/plain"}, err
	}
	var outer, m message
	if xml.Unmarshal(body, &outer) != nil {
		return none, channel.ErrMalformed
	}
	plain, err := r.open(query, outer.Sealed)
	if err != nil {
		return none, err
	}
	if xml.Unmarshal(plain, &m) != nil {
		return none, channel.ErrMalformed
	}
	if m.ID == "" { // An event, such as opening the app.
		return none, nil
	}
	in := channel.Incoming{ID: m.ID, Account: m.Sender, Text: m.Text + m.Link, From: messaging.Address{Platform: Platform, Chat: m.Sender}}
	if m.Type != "text" && m.Type != "event" {
		in.Unreadable = channel.UnknownKind
	}
	if m.Type == "location" {
		in.Text = strings.TrimSuffix(fmt.Sprintf("[location %s, %s: %s", m.Latitude, m.Longitude, m.Place), ": ") + "]"
	}
	if m.Media != "" {
		in.Attachments = []messaging.Attachment{{Ref: m.Media, Voice: m.Type == "voice"}}
	}
	return channel.Delivery{Messages: channel.Worded(in)}, nil
}

func signature(parts ...string) string {
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(parts, "")))) //nolint:gosec // WeCom's choice.
}

// open proves and deciphers an envelope: 16 random bytes, a length, the message, and the company's id.
func (r receiver) open(query url.Values, sealed string) ([]byte, error) {
	if !channel.SameSecret(query.Get("msg_signature"), signature(r.token, query.Get("timestamp"), query.Get("nonce"), sealed)) {
		return nil, channel.ErrForged
	}
	const head = 20
	data, err := base64.StdEncoding.DecodeString(sealed)
	plain, ok := cbc.Decrypt(r.key, r.key[:min(aes.BlockSize, len(r.key))], data)
	if err != nil || !ok || len(plain) < head {
		return nil, channel.ErrMalformed
	}
	end := head + int64(binary.BigEndian.Uint32(plain[head-4:]))
	if end > int64(len(plain)) || string(plain[end:]) != r.corp {
		return nil, channel.ErrForged
	}
	return plain[head:end], nil
}
