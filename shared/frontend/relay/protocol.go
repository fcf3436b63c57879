// Package relay joins a machine at home to a deployment, for platforms that need a held
// connection, a private address or a fixed one.
//
// The relay makes every request, signed with one secret, so the home opens no port and holds no
// AWS key. What arrives is kept on its disk until the webhook has it. Replies that must leave
// from home wait in the deployment's table, and the webhook answers a poll for them at once.
package relay

import (
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/store"
)

// The variables of the relay.
const (
	// URLVariable is the deployment's webhook address.
	URLVariable    = "TALARIA_RELAY_URL"
	SecretVariable = "RELAY_WEBHOOK_SECRET"
	// PlatformsVariable lists the platforms whose replies leave from home.
	PlatformsVariable = "RELAY_PLATFORMS"
)

// Variables declares them.
func Variables() []config.Variable {
	return []config.Variable{{Name: URLVariable, HostOnly: true, Local: true}, {Name: SecretVariable, Secret: true, Shelf: store.Inbound}, {Name: PlatformsVariable}}
}

const (
	timeHeader, signatureHeader = "X-Talaria-Timestamp", "X-Talaria-Signature"
	// Encoded, this much fits in the 6 MB of a function's request or response.
	maxFileBytes = 4_000_000
	maxBodyBytes = 6 << 20
)

// request does any of three things. With none, it only proves the secret.
type request struct {
	Arrival *arrival `json:"arrival,omitempty"`
	// Files holds the arrival's attachments by Ref, if the deployment cannot fetch them.
	Files map[string][]byte `json:"files,omitempty"`
	// Done is the id of a reply to remove from the queue.
	Done string `json:"done,omitempty"`
	// Take asks for the oldest reply, passing over the platforms that are Busy.
	Take bool     `json:"take,omitempty"`
	Busy []string `json:"busy,omitempty"`
}

type response struct {
	Reply *reply `json:"reply,omitempty"`
}

// arrival is a channel.Incoming with lasting names.
type arrival struct {
	ID           string                 `json:"id"`
	From         messaging.Address      `json:"from"`
	Account      string                 `json:"account"`
	Name         string                 `json:"name,omitempty"`
	Bot          bool                   `json:"bot,omitempty"`
	Text         string                 `json:"text"`
	Addressed    bool                   `json:"addressed,omitempty"`
	Pressed      bool                   `json:"pressed,omitempty"`
	Forwarded    bool                   `json:"forwarded,omitempty"`
	Quote        string                 `json:"quote,omitempty"`
	QuoteAccount string                 `json:"quote_account,omitempty"`
	Attachments  []messaging.Attachment `json:"attachments,omitempty"`
	Aliases      []string               `json:"aliases,omitempty"`
	Bundle       string                 `json:"bundle,omitempty"`
	Continued    bool                   `json:"continued,omitempty"`
	Unreadable   string                 `json:"unreadable,omitempty"`
}

// reply is a queued message.
type reply struct {
	ID      string             `json:"id"`
	To      messaging.Address  `json:"to"`
	Kind    messaging.Kind     `json:"kind"`
	Markup  string             `json:"markup,omitempty"`
	Plain   string             `json:"plain,omitempty"`
	Buttons []messaging.Button `json:"buttons,omitempty"`
	File    *file              `json:"file,omitempty"`
	Last    bool               `json:"last,omitempty"`
	Repeat  bool               `json:"repeat,omitempty"`
}

type file struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
	Voice     bool   `json:"voice,omitempty"`
}

func (r reply) outgoing() channel.Outgoing {
	return channel.Outgoing{
		Key: r.ID, To: r.To, Kind: r.Kind, Piece: channel.Piece{Markup: r.Markup, Plain: r.Plain},
		Buttons: r.Buttons, File: (*channel.File)(r.File), Last: r.Last, Repeat: r.Repeat,
	}
}

func listed(cfg *config.Config, platform string) bool {
	return slices.ContainsFunc(cfg.Env.List(PlatformsVariable), func(name string) bool { return strings.EqualFold(name, platform) })
}

// Serves reports whether a platform is left to a relay elsewhere. In the relay's own home, none is.
func Serves(cfg *config.Config, platform string) bool {
	return listed(cfg, platform) && (!cfg.AtHome() || cfg.Env[URLVariable] == "")
}
