package discord

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/config"
)

const (
	// Well within the time for which a repeated id is recognised.
	signatureLifetime = time.Hour
	// In an address, these hold an interaction's follow-up path and the Unix time when it came.
	followUpKey, issuedKey = "follow_up", "issued"
)

// The types of interaction.
const (
	ping = iota + 1
	slashCommand
	buttonPress
)

var errMalformed = fmt.Errorf("%w: it is not a Discord payload", channel.ErrMalformed)

// Receiver translates interactions.
type Receiver struct{ key ed25519.PublicKey }

// NewReceiver returns the receiver of an agent's app. Without a valid public key it refuses every request.
func NewReceiver(cfg *config.Config) *Receiver {
	key, _ := hex.DecodeString(cfg.Env[KeyVariable]) // Receive checks its length.
	return &Receiver{key}
}

// Receive implements channel.Receiver.
func (r *Receiver) Receive(request *http.Request, body []byte) (channel.Delivery, error) {
	stamp := request.Header.Get("X-Signature-Timestamp")
	signature, err := hex.DecodeString(request.Header.Get("X-Signature-Ed25519"))
	if err != nil || len(r.key) != ed25519.PublicKeySize || !channel.Recent(stamp, signatureLifetime) ||
		!ed25519.Verify(r.key, slices.Concat([]byte(stamp), body), signature) {
		return channel.Delivery{}, channel.ErrForged
	}
	return translateInteraction(body)
}

type interaction struct {
	ID      string `json:"id"`
	Type    int    `json:"type"`
	App     string `json:"application_id"`
	Token   string `json:"token"`
	Channel string `json:"channel_id"`
	Guild   string `json:"guild_id"`
	// Context is 2 in other people's private chats, where an app that a user installed can be called.
	Context int  `json:"context"`
	User    user `json:"user"`
	Member  struct {
		User user `json:"user"`
	} `json:"member"`
	Data struct {
		Name     string   `json:"name"`
		Command  string   `json:"custom_id"`
		Options  []option `json:"options"`
		Resolved struct {
			Attachments map[string]attachment `json:"attachments"`
		} `json:"resolved"`
	} `json:"data"`
}

type option struct {
	Name    string          `json:"name"`
	Value   json.RawMessage `json:"value"`
	Options []option        `json:"options"`
}

// translateInteraction reads an interaction that is known to come from Discord. Its response is due within 3 seconds.
func translateInteraction(payload []byte) (channel.Delivery, error) {
	var i interaction
	if json.Unmarshal(payload, &i) != nil || i.Type == 0 || (i.Type == slashCommand || i.Type == buttonPress) && (i.ID == "" || i.Channel == "") {
		return channel.Delivery{}, errMalformed
	}
	const privately = `{"type":4,"data":{"flags":64,"content":"I cannot take that from you here."}}`
	delivery := channel.Delivery{ResponseType: "application/json", Response: []byte(privately)}
	switch i.Type {
	case ping:
		delivery.Response = []byte(`{"type":1}`)
	case slashCommand:
		delivery.Messages, delivery.Response, delivery.Unheard = i.incoming(), []byte(`{"type":5}`), []byte(privately)
	case buttonPress:
		delivery.Messages, delivery.Response = i.incoming(), []byte(`{"type":6}`)
	}
	return delivery, nil
}

func (i interaction) incoming() []channel.Incoming {
	sender := cmp.Or(i.Member.User, i.User)
	in := channel.Incoming{
		ID: i.ID, Account: sender.ID, Name: sender.name(), Bot: sender.Bot, Addressed: true,
		From: messaging.Address{Platform: Platform, Chat: i.Channel, Message: i.ID, Group: i.Guild != "" || i.Context == 2, Extra: map[string]string{
			followUpKey: i.App + "/" + i.Token, issuedKey: strconv.FormatInt(time.Now().Unix(), 10),
		}},
	}
	if i.Type == buttonPress {
		in.Text, in.Pressed = i.Data.Command, true
		return []channel.Incoming{in}
	}
	in.From.Awaited = true
	words := i.read(i.Data.Options, &in)
	if i.Data.Name != askCommand {
		words = slices.Insert(words, 0, "/"+i.Data.Name)
	}
	in.Text = strings.TrimSpace(strings.Join(words, " "))
	return []channel.Incoming{in}
}

// read returns the words of options, and adds their files to the message.
func (i interaction) read(options []option, in *channel.Incoming) (words []string) {
	for _, o := range options {
		var value string
		if json.Unmarshal(o.Value, &value) != nil {
			value = cmp.Or(string(o.Value), o.Name) // A number, or a subcommand.
		}
		if file, ok := i.Data.Resolved.Attachments[value]; ok {
			in.Attachments = append(in.Attachments, file.translate(false))
		} else {
			words = append(append(words, value), i.read(o.Options, in)...)
		}
	}
	return words
}
