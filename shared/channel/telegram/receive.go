package telegram

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/markup"
	"talaria/shared/config"
)

// SecretHeader carries the secret that was given to SetWebhook.
const SecretHeader = "X-Telegram-Bot-Api-Secret-Token"

const (
	// Telegram's apps cut a longer text into messages of about the limit.
	continuedUnits = 4000
	nameTimeout    = 3 * time.Second
)

var (
	namedCommand = regexp.MustCompile(`^(/\w+)@(\w+)`)
	mention      = regexp.MustCompile(`(?:^|[^\w@/])@(\w+)`)
	leadingName  = regexp.MustCompile(`^@(\w+)[\s,:]+`)
)

// Receiver translates updates. Where it has the token but not the bot's name, it asks Telegram on first need.
type Receiver struct {
	secret, botID string
	client        *Client
	username      atomic.Pointer[string]
}

// NewReceiver returns the receiver of an agent's bot. Without a webhook secret it refuses every request.
func NewReceiver(cfg *config.Config) *Receiver {
	r := &Receiver{secret: cfg.Env[SecretVariable]}
	r.botID, _, _ = strings.Cut(cfg.Env[TokenVariable], ":")
	r.client, _ = NewClient(cfg) // The webhook function cannot read the token.
	r.username.Store(new(strings.TrimPrefix(cfg.Env[UsernameVariable], "@")))
	return r
}

// Receive implements channel.Receiver.
func (r *Receiver) Receive(request *http.Request, body []byte) (channel.Delivery, error) {
	if !channel.SameSecret(request.Header.Get(SecretHeader), r.secret) {
		return channel.Delivery{}, channel.ErrForged
	}
	u, err := decodeUpdate(body)
	if err != nil {
		return channel.Delivery{}, err
	}
	var delivery channel.Delivery
	if delivery.Messages, err = r.translate(request.Context(), u); err != nil || u.Callback == nil {
		return delivery, err
	}
	// A call made in the response needs no token. This one stops the button's spinner.
	delivery.ResponseType = "application/json"
	delivery.Response, err = json.Marshal(map[string]string{"method": "answerCallbackQuery", "callback_query_id": u.Callback.ID})
	return delivery, err
}

func decodeUpdate(body []byte) (update, error) {
	u := update{raw: body}
	if err := json.Unmarshal(body, &u); err != nil || u.ID == nil || u.Message != nil && u.Message.Chat.ID == 0 {
		return u, fmt.Errorf("%w: it is not a Telegram update", channel.ErrMalformed)
	}
	return u, nil
}

// translate gives no message for edits, reactions, channel posts and service notices.
func (r *Receiver) translate(ctx context.Context, u update) ([]channel.Incoming, error) {
	if press := u.Callback; press != nil && press.From != nil && press.Message != nil {
		in := incoming(u, press.From, press.Message)
		in.Text, in.Pressed, in.Addressed = press.Data, true, true
		return []channel.Incoming{in}, nil
	}
	m := u.Message
	if m == nil || m.From == nil {
		return nil, nil
	}
	in := incoming(u, m.From, m)
	in.Bot = in.Bot || m.SenderChat != nil
	in.Text, in.Attachments, in.Bundle, in.Forwarded = strings.TrimSpace(m.words()), m.attachments(), m.Album, m.forwarded()
	in.Continued = markup.UTF16(m.Text) >= continuedUnits
	if in.Text == "" && in.Attachments == nil {
		if in.Unreadable = unreadable(u.raw); in.Unreadable == "" {
			return nil, nil
		}
	}
	if strings.Contains(in.Text, "@") && (in.From.Group || strings.HasPrefix(in.Text, "/")) {
		if err := r.learnName(ctx); err != nil && in.From.Group {
			return nil, err
		}
	}
	if !in.Forwarded && !r.readAddress(&in, m) {
		return nil, nil
	}
	r.readReply(&in, m)
	return []channel.Incoming{in}, nil
}

func incoming(u update, from *User, m *message) channel.Incoming {
	// Update ids start again at random after an idle week, so the chat makes a clash less likely still.
	return channel.Incoming{
		ID: fmt.Sprintf("%d:%d", m.Chat.ID, *u.ID), From: m.address(), Account: from.account(), Name: from.name(), Bot: from.IsBot,
	}
}

func (r *Receiver) learnName(ctx context.Context) error {
	if *r.username.Load() != "" || r.client == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	me, err := r.client.Me(ctx)
	if err != nil {
		return fmt.Errorf("learn the bot's name (or set %s): %w", UsernameVariable, err)
	}
	r.username.Store(&me.Username)
	return nil
}

func (r *Receiver) isName(name string) bool {
	return name != "" && strings.EqualFold(name, *r.username.Load())
}

func (r *Receiver) isSelf(user *User) bool {
	return user != nil && user.IsBot && (user.account() == r.botID || r.isName(user.Username))
}

// readAddress notes a mention and drops the bot's name from the head of the text.
// It reports false for another bot's command.
func (r *Receiver) readAddress(in *channel.Incoming, m *message) bool {
	in.Addressed = slices.ContainsFunc(m.entities(), func(e entity) bool { return r.isSelf(e.User) }) ||
		slices.ContainsFunc(mention.FindAllStringSubmatch(in.Text, -1), func(match []string) bool { return r.isName(match[1]) })
	if lead := leadingName.FindStringSubmatch(in.Text); lead != nil && r.isName(lead[1]) && lead[0] != in.Text {
		in.Text = in.Text[len(lead[0]):]
	}
	command := namedCommand.FindStringSubmatch(in.Text)
	if command == nil {
		return true
	}
	in.Text, in.Addressed = command[1]+in.Text[len(command[0]):], true
	return r.isName(command[2]) || !in.From.Group && *r.username.Load() == ""
}

func (r *Receiver) readReply(in *channel.Incoming, m *message) {
	if parent := m.repliedTo(); parent != nil {
		in.Quote, in.QuoteAccount = parent.quoted(), messaging.UnknownAccount
		switch {
		case parent.From == nil || parent.forwarded():
		case r.isSelf(parent.From), parent.From.IsBot && !in.From.Group:
			in.QuoteAccount, in.Addressed = "", true
			if parent.Photo != nil && in.Attachments == nil { // Telegram keeps no name for a photo, so only the picture can say which it was.
				in.Attachments = parent.attachments()
			}
		default:
			in.QuoteAccount = parent.From.account()
			if in.Attachments == nil {
				in.Attachments = parent.attachments()
			}
			for i := range in.Attachments {
				in.Attachments[i].Voice = in.Attachments[i].Voice && m.Voice != nil
			}
		}
	} else if m.Quote != nil {
		in.QuoteAccount = messaging.UnknownAccount
	}
	if m.Quote != nil {
		in.Quote = m.Quote.Text
	}
}
