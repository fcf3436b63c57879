package dingtalk

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

type receiver struct{ secret string }

type content struct {
	Text  string    `json:"text"`
	Heard string    `json:"recognition"`
	File  string    `json:"downloadCode"`
	Name  string    `json:"fileName"`
	Parts []content `json:"richText"`
}

type message struct {
	ID       string `json:"msgId"`
	Type     string `json:"msgtype"`
	Chat     string `json:"conversationId"`
	ChatType string `json:"conversationType"`
	Staff    string `json:"senderStaffId"`
	Sender   string `json:"senderId"`
	Name     string `json:"senderNick"`
	At       bool   `json:"isInAtList"`
	Text     struct {
		Content string `json:"content"`
	} `json:"text"`
	Content content `json:"content"`
}

func signature(secret, stamp string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(stamp + "\n" + secret))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (r receiver) Receive(request *http.Request, body []byte) (none channel.Delivery, err error) {
	milliseconds := request.Header.Get("Timestamp")
	if !channel.SameSecret(request.Header.Get("Sign"), signature(r.secret, milliseconds)) || !channel.Recent(milliseconds[:max(len(milliseconds)-3, 0)], time.Hour) {
		return none, channel.ErrForged
	}
	var m message
	if json.Unmarshal(body, &m) != nil {
		return none, channel.ErrMalformed
	}
	if m.ID == "" { // The console tries the address with an empty message.
		return none, nil
	}
	account := cmp.Or(m.Staff, m.Sender)
	in := channel.Incoming{ID: m.ID, Account: account, Name: m.Name, Text: m.Text.Content, Addressed: m.At, From: messaging.Address{Platform: Platform, Chat: account}}
	if m.Type != "text" {
		in.Unreadable = channel.UnknownKind
	}
	if m.ChatType != "1" {
		in.From.Chat, in.From.Group = m.Chat, true
	}
	for _, part := range append(m.Content.Parts, m.Content) {
		if in.Text += part.Text + part.Heard; part.File != "" && part.Heard == "" {
			in.Attachments = append(in.Attachments, messaging.Attachment{Ref: part.File, Name: part.Name, Voice: m.Type == "audio"})
		}
	}
	return channel.Delivery{Messages: channel.Worded(in)}, nil
}
