package feishu

import (
	"cmp"
	"crypto/aes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/cbc"
)

type receiver struct{ token, key, bot string }

type envelope struct {
	Encrypted []byte `json:"encrypt"`
	Type      string `json:"type"`
	Token     string `json:"token"`
	Challenge string `json:"challenge"`
	Header    struct {
		Type  string `json:"event_type"`
		Token string `json:"token"`
	} `json:"header"`
	Event json.RawMessage `json:"event"`
}

func (r receiver) Receive(request *http.Request, body []byte) (none channel.Delivery, err error) {
	e, readable := r.open(body)
	handshake := readable && e.Type == "url_verification"
	signed := request.Header.Get("X-Lark-Request-Timestamp") + request.Header.Get("X-Lark-Request-Nonce") + r.key + string(body)
	switch {
	// The handshake comes unsigned, so only its encryption shows who sent it.
	case r.key != "" && (!handshake || e.Encrypted == nil) && !channel.SameSecret(request.Header.Get("X-Lark-Signature"), fmt.Sprintf("%x", sha256.Sum256([]byte(signed)))),
		r.token != "" && !channel.SameSecret(cmp.Or(e.Header.Token, e.Token), r.token):
		return none, channel.ErrForged
	case !readable:
		return none, channel.ErrMalformed
	case handshake:
		response, err := json.Marshal(map[string]string{"challenge": e.Challenge})
		return channel.Delivery{Response: response, ResponseType: "application/json"}, err
	case e.Header.Type != "im.message.receive_v1":
		return none, nil
	}
	var m event
	if json.Unmarshal(e.Event, &m) != nil || m.Message.ID == "" || m.Message.Chat == "" {
		return none, channel.ErrMalformed
	}
	return channel.Delivery{Messages: m.incoming(r.bot)}, nil
}

func (r receiver) open(body []byte) (e envelope, ok bool) {
	if ok = json.Unmarshal(body, &e) == nil; !ok || e.Encrypted == nil {
		return e, ok
	}
	plain, ok := decrypt(r.key, e.Encrypted)
	e = envelope{Encrypted: e.Encrypted} // Nothing beside the ciphertext counts.
	ok = ok && json.Unmarshal(plain, &e) == nil
	return e, ok
}

func decrypt(key string, data []byte) ([]byte, bool) {
	if len(data) < aes.BlockSize {
		return nil, false
	}
	digest := sha256.Sum256([]byte(key))
	return cbc.Decrypt(digest[:], data[:aes.BlockSize], data[aes.BlockSize:])
}

type userID struct {
	Open string `json:"open_id"`
}

type event struct {
	Sender struct {
		ID   userID `json:"sender_id"`
		Type string `json:"sender_type"`
	} `json:"sender"`
	Message struct {
		ID       string `json:"message_id"`
		Root     string `json:"root_id"`
		Topic    string `json:"thread_id"`
		Chat     string `json:"chat_id"`
		ChatType string `json:"chat_type"`
		Type     string `json:"message_type"`
		Content  string `json:"content"`
		Mentions []struct {
			Key  string `json:"key"`
			ID   userID `json:"id"`
			Name string `json:"name"`
		} `json:"mentions"`
	} `json:"message"`
}

// element is a message's content, or a part of a rich one.
type element struct {
	Title   string      `json:"title"`
	Text    string      `json:"text"`
	Link    string      `json:"href"`
	Mention string      `json:"user_id"`
	Image   string      `json:"image_key"`
	File    string      `json:"file_key"`
	Name    string      `json:"file_name"`
	Lines   [][]element `json:"content"`

	Place     string `json:"name"`
	Latitude  string `json:"latitude"`
	Longitude string `json:"longitude"`
}

func (e element) addTo(in *channel.Incoming, voice bool) {
	in.Text += e.Title + e.Text + e.Mention
	if e.Link != "" && e.Link != e.Text {
		in.Text += " (" + e.Link + ")"
	}
	if e.Image+e.File != "" {
		in.Attachments = append(in.Attachments, messaging.Attachment{Ref: resource(in.ID, e.Image, e.File), Name: e.Name, Voice: voice})
	}
	for _, line := range e.Lines {
		in.Text += "\n"
		for _, part := range line {
			part.addTo(in, false)
		}
	}
}

func (e event) incoming(bot string) []channel.Incoming {
	m := e.Message
	var content element
	if m.Type == "system" {
		return nil
	}
	if !slices.Contains([]string{"text", "post", "image", "file", "audio", "media", "location", "sticker"}, m.Type) || json.Unmarshal([]byte(m.Content), &content) != nil {
		content = element{}
	}
	in := channel.Incoming{
		ID: m.ID, Account: e.Sender.ID.Open, Bot: cmp.Or(e.Sender.Type, "user") != "user", Unreadable: channel.UnknownKind,
		From: messaging.Address{Platform: Platform, Chat: m.Chat, Message: m.ID, Group: m.ChatType != "p2p"},
	}
	if m.Topic != "" {
		in.From.Thread = cmp.Or(m.Root, m.ID)
	}
	switch m.Type {
	case "location":
		in.Text = fmt.Sprintf("[location %s, %s: %s]", content.Latitude, content.Longitude, content.Place)
	case "sticker": // Its picture cannot be downloaded.
		in.Text = "[sticker]"
	default:
		content.addTo(&in, m.Type == "audio")
	}
	for _, mention := range slices.Backward(m.Mentions) { // @_user_10 must go before @_user_1.
		if mention.ID.Open == bot {
			in.Text, _ = channel.CutMention(in.Text, mention.Key)
			in.Addressed = true
		}
		if mention.Key != "" {
			in.Text = strings.Replace(in.Text, mention.Key, "@"+mention.Name, 1)
		}
	}
	return channel.Worded(in)
}
