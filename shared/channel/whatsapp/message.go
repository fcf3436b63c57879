package whatsapp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

type media struct {
	ID        string `json:"id"`
	MediaType string `json:"mime_type"`
	Name      string `json:"filename"`
	Caption   string `json:"caption"`
	Voice     bool   `json:"voice"`
}

type choice struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Payload string `json:"payload"`
	Text    string `json:"text"`
}

type message struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Phone   string `json:"from"`
	User    string `json:"from_user_id"`
	Group   string `json:"group_id"`
	Context struct {
		Forwarded      bool `json:"forwarded"`
		ForwardedOften bool `json:"frequently_forwarded"`
	} `json:"context"`
	Unsupported struct {
		Type string `json:"type"`
	} `json:"unsupported"`
	Text struct {
		Body string `json:"body"`
	} `json:"text"`

	Image    *media `json:"image"`
	Video    *media `json:"video"`
	Audio    *media `json:"audio"`
	Document *media `json:"document"`
	Sticker  *media `json:"sticker"`

	Button      *choice `json:"button"`
	Interactive struct {
		Button *choice `json:"button_reply"`
		Row    *choice `json:"list_reply"`
	} `json:"interactive"`
	Location *struct {
		Latitude  json.Number `json:"latitude"`
		Longitude json.Number `json:"longitude"`
		Name      string      `json:"name"`
		Address   string      `json:"address"`
	} `json:"location"`
	Contacts []struct {
		Name struct {
			Whole string `json:"formatted_name"`
		} `json:"name"`
		Phones []struct {
			Phone string `json:"phone"`
		} `json:"phones"`
	} `json:"contacts"`
}

// incoming reports false for reactions, system notices and groups.
func (m message) incoming(c change) (channel.Incoming, bool) {
	account := cmp.Or(m.Phone, m.User)
	in := channel.Incoming{
		ID: m.ID, Account: account, Bot: account == c.Metadata.Number, Forwarded: m.Context.Forwarded || m.Context.ForwardedOften,
		From: messaging.Address{Platform: Platform, Chat: account, Message: m.ID, Extra: map[string]string{heardKey: strconv.FormatInt(time.Now().Unix(), 10)}},
		Text: strings.TrimSpace(m.words()),
	}
	for _, known := range c.Contacts {
		if account == known.Phone || account == known.User {
			in.Name = known.Profile.Name
		}
	}
	if file := cmp.Or(m.Image, m.Video, m.Audio, m.Document); file != nil {
		in.Text = strings.TrimSpace(file.Caption)
		mediaType, _, _ := strings.Cut(file.MediaType, ";")
		in.Attachments = []messaging.Attachment{{Ref: file.ID, Name: file.Name, MediaType: mediaType, Voice: file.Voice && !in.Forwarded}}
	}
	if picked := cmp.Or(m.Button, m.Interactive.Button, m.Interactive.Row); picked != nil {
		// The buttons of a template carry no command, and count as saying their label.
		in.Text = cmp.Or(picked.ID, picked.Payload)
		if in.Pressed = strings.HasPrefix(in.Text, "/"); !in.Pressed {
			in.Text = cmp.Or(picked.Title, picked.Text)
		}
	}
	kind := cmp.Or(m.Unsupported.Type, m.Type)
	silent := slices.Contains([]string{"reaction", "system", "request_welcome", "edit", "revoke", "pin", "keep_in_chat", "media_placeholder"}, kind)
	if in.Text == "" && in.Attachments == nil {
		in.Unreadable = cmp.Or(map[string]string{"order": "an order", "poll_creation": "a poll"}[kind], channel.UnknownKind)
	}
	return in, m.ID != "" && m.Group == "" && !silent
}

func (m message) words() string {
	if place := m.Location; place != nil {
		return strings.TrimRight(fmt.Sprintf("[location %s, %s: %s, %s", place.Latitude, place.Longitude, place.Name, place.Address), ":, ") + "]"
	}
	if m.Sticker != nil {
		return "[sticker]"
	}
	lines := []string{m.Text.Body}
	for _, card := range m.Contacts {
		parts := []string{card.Name.Whole}
		for _, phone := range card.Phones {
			parts = append(parts, phone.Phone)
		}
		lines = append(lines, "[contact "+strings.Join(parts, ", ")+"]")
	}
	return strings.Join(lines, "\n")
}
