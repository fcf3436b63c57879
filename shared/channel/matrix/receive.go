package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

type event struct {
	ID      string `json:"event_id"`
	Type    string `json:"type"`
	Room    string `json:"room_id"`
	Sender  string `json:"sender"`
	Subject string `json:"state_key"`
	Content struct {
		Membership string          `json:"membership"`
		Direct     bool            `json:"is_direct"`
		Kind       string          `json:"msgtype"`
		Body       string          `json:"body"`
		Place      string          `json:"geo_uri"`
		Name       string          `json:"filename"`
		Media      string          `json:"url"`
		Voice      json.RawMessage `json:"org.matrix.msc3245.voice"`
		Info       struct {
			MediaType string `json:"mimetype"`
			Size      int64  `json:"size"`
		} `json:"info"`
		Mentions struct {
			Users []string `json:"user_ids"`
		} `json:"m.mentions"`
		Relation struct {
			Type  string `json:"rel_type"`
			Event string `json:"event_id"`
		} `json:"m.relates_to"`
	} `json:"content"`
	// Stay tells an invitation from those before it to the same room.
	Stay string `json:"-"`
}

// eventsOf passes over an event that cannot be read: anyone can write one, and it must not hold up the rest.
func eventsOf(raw []json.RawMessage) (events []event) {
	for _, data := range raw {
		if e := (event{}); json.Unmarshal(data, &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

// spokenTypes are the events by which a person says something, with what to call one that cannot be read.
// An ordinary message with no words has been deleted.
var spokenTypes = map[string]string{
	"m.room.message": "", "m.sticker": "", "m.poll.start": "a poll", "org.matrix.msc3381.poll.start": "a poll",
	"m.room.encrypted": "encrypted messages, and so need a room without encryption",
}

func (e event) spoken() bool {
	_, ok := spokenTypes[e.Type]
	return ok
}

func (e event) invites(bot string) bool {
	return e.Type == "m.room.member" && e.Subject == bot && e.Content.Membership == "invite"
}

func (e event) incoming(bot string, direct bool) []channel.Incoming {
	c := e.Content
	in := channel.Incoming{
		ID: e.ID, Account: e.Sender, Name: localpart(e.Sender), Bot: e.Sender == bot || c.Kind == "m.notice",
		From: messaging.Address{Platform: Platform, Chat: e.Room, Group: !direct}, Addressed: slices.Contains(c.Mentions.Users, bot),
	}
	switch {
	case e.invites(bot): // The answer joins the room, so the gateway decides whose invitations count.
		in.ID, in.Text = "invitation/"+e.Room+e.Stay, "/whoami" // Syncing shows an invitation without its id.
		return channel.Worded(in)
	case !e.spoken() || e.ID == "" || slices.Contains([]string{"m.replace", "m.annotation", "m.reference"}, c.Relation.Type):
		return nil
	case c.Relation.Type == "m.thread":
		in.From.Thread = c.Relation.Event
	}
	in.Unreadable = spokenTypes[e.Type]
	if in.Text = strings.TrimSpace(c.Body + " " + c.Place); e.Type == "m.sticker" {
		in.Text = "[sticker " + c.Body + "]"
	} else if c.Media != "" {
		name := cmp.Or(c.Name, c.Body)
		in.Attachments = []messaging.Attachment{{Ref: c.Media, Name: name, MediaType: c.Info.MediaType, Size: c.Info.Size, Voice: c.Voice != nil}}
		if name == c.Body {
			in.Text = ""
		}
	}
	if quote, rest, ok := strings.Cut(in.Text, "\n\n"); ok && strings.HasPrefix(quote, "> <@") {
		in.Quote, in.QuoteAccount, in.Text = quote, messaging.UnknownAccount, rest
	}
	for _, name := range []string{bot, "@" + localpart(bot), localpart(bot) + ":"} {
		if rest, ok := channel.CutMention(in.Text, name); ok {
			in.Text, in.Addressed = rest, true
		}
	}
	return channel.Worded(in)
}

// pair notes that a room holds only the bot and one account.
func (r records) pair(ctx context.Context, room, account string) error {
	if err := r.set(ctx, "partner/"+room, account); err != nil {
		return err
	}
	return r.set(ctx, "room/"+account, room)
}

// stay notes when the bot joins a room, and gives an invitation the id of its last join there, if any.
func (r records) stay(ctx context.Context, e event, bot string) (string, error) {
	switch {
	case e.invites(bot):
		return r.get(ctx, "joined/"+e.Room)
	case e.Type == "m.room.member" && e.Subject == bot && e.Content.Membership == "join":
		return "", r.set(ctx, "joined/"+e.Room, e.ID)
	default:
		return "", nil
	}
}

// follow keeps track of direct rooms, and reports whether an event's sender is alone with the bot.
// A room that a third account has been asked into is a group for good.
func (r records) follow(ctx context.Context, e event, bot string) (direct bool, err error) {
	if e.invites(bot) && e.Content.Direct {
		return true, r.pair(ctx, e.Room, e.Sender)
	}
	if e.Sender == bot && e.invites(e.Subject) && e.Content.Direct { // A relay made the room, and has the only record of it.
		return false, r.pair(ctx, e.Room, e.Subject)
	}
	partner, err := r.get(ctx, "partner/"+e.Room)
	if err != nil || partner == "" || e.Type != "m.room.member" || e.Subject == bot || e.Subject == partner && e.Content.Membership != "leave" {
		return partner == e.Sender, err
	}
	if err := r.set(ctx, "room/"+partner, ""); err != nil {
		return false, err
	}
	return false, r.set(ctx, "partner/"+e.Room, "")
}

// receiver takes an application service's transactions. It has no token with which to ask who is in a room.
type receiver struct {
	secret, bot string
	records     records
}

func (r receiver) Receive(request *http.Request, body []byte) (none channel.Delivery, err error) {
	if !channel.SameSecret(cmp.Or(channel.Bearer(request), request.URL.Query().Get("access_token")), r.secret) {
		return none, channel.ErrForged
	}
	var transaction struct {
		Events []json.RawMessage `json:"events"`
	}
	if json.Unmarshal(body, &transaction) != nil {
		return none, channel.ErrMalformed
	}
	delivery := channel.Delivery{Response: []byte("{}"), ResponseType: "application/json"}
	for _, e := range eventsOf(transaction.Events) {
		direct, err := r.records.follow(request.Context(), e, r.bot)
		if err == nil {
			e.Stay, err = r.records.stay(request.Context(), e, r.bot)
		}
		if err != nil {
			return none, err
		}
		delivery.Messages = append(delivery.Messages, e.incoming(r.bot, direct)...)
	}
	return delivery, nil
}
