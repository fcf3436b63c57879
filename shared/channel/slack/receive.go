package slack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/config"
)

const (
	signatureLifetime = 5 * time.Minute
	// askerKey, in an address, is who gets the answer if the bot is not in the chat.
	askerKey = "user"
)

// Receiver translates events, slash commands and button presses.
type Receiver struct{ secret, bot string }

// NewReceiver returns the receiver of an agent's app. Without a signing secret it refuses every request.
func NewReceiver(cfg *config.Config) *Receiver {
	return &Receiver{secret: cfg.Env[SecretVariable], bot: cfg.Env[BotVariable]}
}

// Receive implements channel.Receiver.
func (r *Receiver) Receive(request *http.Request, body []byte) (channel.Delivery, error) {
	stamp := request.Header.Get("X-Slack-Request-Timestamp")
	want := "v0=" + channel.HexHMAC(r.secret, "v0:"+stamp+":", body)
	if r.secret == "" || !channel.SameSecret(request.Header.Get("X-Slack-Signature"), want) || !channel.Recent(stamp, signatureLifetime) {
		return channel.Delivery{}, channel.ErrForged
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return r.Translate(body)
	}
	form, err := url.ParseQuery(string(body))
	switch {
	case err != nil:
	case form.Has("payload"):
		return r.Translate([]byte(form.Get("payload")))
	case form.Has("ssl_check"):
		return channel.Delivery{}, nil
	case form.Has("command"):
		return slash{form.Get("command"), form.Get("text"), form.Get("channel_id"), form.Get("user_id"), form.Get("user_name"), form.Get("trigger_id")}.delivery()
	}
	return channel.Delivery{}, errMalformed
}

var errMalformed = fmt.Errorf("%w: it is not a Slack payload", channel.ErrMalformed)

// Translate reads the JSON of an event, an interaction or a slash command that is known to come from Slack.
func (r *Receiver) Translate(payload []byte) (none channel.Delivery, err error) {
	var envelope struct {
		slash
		Type           string          `json:"type"`
		Challenge      string          `json:"challenge"`
		Event          json.RawMessage `json:"event"`
		Authorizations []struct {
			User string `json:"user_id"`
			Bot  bool   `json:"is_bot"`
		} `json:"authorizations"`
	}
	if json.Unmarshal(payload, &envelope) != nil {
		return none, errMalformed
	}
	switch envelope.Type {
	case "url_verification":
		return channel.Delivery{Response: []byte(envelope.Challenge), ResponseType: "text/plain"}, nil
	case "event_callback":
		bot := r.bot
		if granted := envelope.Authorizations; len(granted) > 0 && granted[0].Bot {
			bot = granted[0].User
		}
		return readEvent(envelope.Event, bot)
	case "block_actions":
		return readPress(payload)
	case "":
		return envelope.delivery()
	default:
		return none, nil
	}
}

type slash struct {
	Command string `json:"command"`
	Text    string `json:"text"`
	Channel string `json:"channel_id"`
	User    string `json:"user_id"`
	Name    string `json:"user_name"`
	Trigger string `json:"trigger_id"`
}

func (s slash) delivery() (channel.Delivery, error) {
	if s.Command == "" || s.Channel == "" || s.Trigger == "" {
		return channel.Delivery{}, errMalformed
	}
	text := strings.TrimSpace(s.Command + " " + readable(s.Text))
	if s.Command == umbrella {
		text = "/" + strings.TrimPrefix(cmp.Or(strings.TrimSpace(readable(s.Text)), "help"), "/")
	}
	from := messaging.Address{Platform: Platform, Chat: s.Channel, Group: !isDirect(s.Channel), Extra: map[string]string{askerKey: s.User}}
	return channel.Delivery{Messages: []channel.Incoming{{ID: s.Trigger, From: from, Account: s.User, Name: s.Name, Text: text, Addressed: true}}}, nil
}

func readPress(payload []byte) (channel.Delivery, error) {
	var press struct {
		User struct {
			ID   string `json:"id"`
			Name string `json:"username"`
		} `json:"user"`
		Channel struct {
			ID string `json:"id"`
		} `json:"channel"`
		Message struct {
			Thread string `json:"thread_ts"`
		} `json:"message"`
		Actions []struct {
			Value string `json:"value"`
			Time  string `json:"action_ts"`
		} `json:"actions"`
	}
	if json.Unmarshal(payload, &press) != nil {
		return channel.Delivery{}, errMalformed
	}
	chat := press.Channel.ID
	if chat == "" || len(press.Actions) == 0 {
		return channel.Delivery{}, nil
	}
	return channel.Delivery{Messages: []channel.Incoming{{
		ID: chat + ":" + press.User.ID + ":" + press.Actions[0].Time, Account: press.User.ID, Name: press.User.Name,
		From: messaging.Address{Platform: Platform, Chat: chat, Thread: press.Message.Thread, Group: !isDirect(chat)},
		Text: press.Actions[0].Value, Pressed: true, Addressed: true,
	}}}, nil
}

func isDirect(chat string) bool { return strings.HasPrefix(chat, "D") }
