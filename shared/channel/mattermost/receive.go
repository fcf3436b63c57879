package mattermost

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/socket"
	"talaria/shared/config"
)

// channelKey, in the address of a direct chat, is its channel's id.
const channelKey = "channel"

type post struct {
	ID      string   `json:"id,omitempty"`
	Type    string   `json:"type,omitempty"`
	User    string   `json:"user_id,omitempty"`
	Channel string   `json:"channel_id"`
	Root    string   `json:"root_id"`
	Text    string   `json:"message"`
	Files   []string `json:"file_ids,omitempty"`
	Key     string   `json:"pending_post_id"`
	Props   struct {
		Bot     json.RawMessage `json:"from_bot"`
		Webhook json.RawMessage `json:"from_webhook"`
	} `json:"props,omitzero"`
	Metadata struct {
		Files []struct {
			ID        string `json:"id"`
			Name      string `json:"name"`
			MediaType string `json:"mime_type"`
			Size      int64  `json:"size"`
		} `json:"files"`
	} `json:"metadata,omitzero"`
}

func (p post) incoming(me bot, name string, direct, addressed bool) []channel.Incoming {
	if p.ID == "" || p.Type != "" && p.Type != "me" && !strings.HasPrefix(p.Type, "custom_") { // Joins and the like. A plug-in's posts are custom.
		return nil
	}
	text, leading := channel.CutMention(p.Text, "@"+me.Name)
	in := channel.Incoming{
		ID: p.ID, Account: p.User, Name: strings.TrimPrefix(name, "@"), Text: text, Addressed: addressed || leading,
		// An incoming webhook posts in the name of whoever made it.
		Bot:  p.User == me.ID || strings.Contains(string(p.Props.Bot)+string(p.Props.Webhook), "true"),
		From: messaging.Address{Platform: Platform, Chat: p.Channel, Thread: p.Root, Message: p.ID, Group: !direct},
	}
	if p.Type != "" {
		in.Unreadable = channel.UnknownKind
	}
	if direct {
		in.From.Chat, in.From.Extra = p.User, map[string]string{channelKey: p.Channel}
	}
	for _, id := range p.Files {
		attachment := messaging.Attachment{Ref: id}
		for _, file := range p.Metadata.Files {
			if file.ID == id {
				attachment = messaging.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size}
			}
		}
		in.Attachments = append(in.Attachments, attachment)
	}
	return channel.Worded(in)
}

// receiver takes slash commands and outgoing webhooks, each of which has a token of its own.
type receiver struct {
	tokens []string
	bot    bot
}

func (r receiver) Receive(_ *http.Request, body []byte) (channel.Delivery, error) {
	form := fieldsOf(body)
	if !slices.ContainsFunc(r.tokens, func(token string) bool { return channel.SameSecret(form.Get("token"), token) }) {
		return channel.Delivery{}, channel.ErrForged
	}
	p := post{
		ID: cmp.Or(form.Get("post_id"), form.Get("trigger_id")), User: form.Get("user_id"), Channel: form.Get("channel_id"), Root: form.Get("root_id"),
		Text: form.Get("text"), Files: strings.FieldsFunc(form.Get("file_ids"), func(r rune) bool { return r == ',' }),
	}
	if form.Has("command") {
		p.Text = cmp.Or(p.Text, "/help")
	}
	members := strings.Split(form.Get("channel_name"), "__")
	direct := form.Has("command") && len(members) == 2 && slices.Contains(members, r.bot.ID) && slices.Contains(members, p.User)
	messages := p.incoming(r.bot, form.Get("user_name"), direct, form.Has("command") || form.Get("trigger_word") != "")
	return channel.Delivery{Messages: messages, Response: []byte("{}"), ResponseType: "application/json"}, nil
}

// fieldsOf reads a form, or the strings of a JSON object.
func fieldsOf(body []byte) url.Values {
	var object map[string]any
	if json.Unmarshal(body, &object) != nil {
		form, _ := url.ParseQuery(string(body)) // What cannot be read has no token.
		return form
	}
	form := url.Values{}
	for name, value := range object {
		if text, ok := value.(string); ok {
			form.Set(name, text)
		}
	}
	return form
}

func translate(frame []byte, me bot) []channel.Incoming {
	var event struct {
		Kind string `json:"event"`
		Data struct {
			Post        string `json:"post"`
			ChannelType string `json:"channel_type"`
			Sender      string `json:"sender_name"`
			Mentions    string `json:"mentions"`
		} `json:"data"`
	}
	var p post
	if json.Unmarshal(frame, &event) != nil || event.Kind != "posted" || json.Unmarshal([]byte(event.Data.Post), &p) != nil {
		return nil
	}
	return p.incoming(me, event.Data.Sender, event.Data.ChannelType == "D", strings.Contains(event.Data.Mentions, `"`+me.ID+`"`))
}

func listen(ctx context.Context, cfg *config.Config, l platform.Listening) error {
	if cfg.Env[TokenVariable] == "" {
		return nil
	}
	c, err := newClient(cfg)
	if err != nil {
		return err
	}
	return socket.Hold(ctx, l, Platform, func(ctx context.Context) error {
		me, err := c.me(ctx)
		if err != nil {
			return err
		}
		conn, err := socket.Dial(ctx, cfg, strings.TrimRight(cfg.Env[URLVariable], "/")+"/api/v4/websocket", c.api.Header)
		for err == nil {
			var frame []byte
			if _, frame, err = conn.Read(ctx); err == nil {
				err = socket.Offer(ctx, l, translate(frame, me))
			}
		}
		return err
	})
}
