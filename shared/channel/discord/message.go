package discord

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

const (
	ordinaryMessage, replyMessage = 0, 19
	voiceFlag                     = 1 << 13
)

type user struct {
	ID         string `json:"id"`
	Username   string `json:"username"`
	GlobalName string `json:"global_name"`
	Bot        bool   `json:"bot"`
}

func (u user) name() string { return cmp.Or(u.GlobalName, u.Username) }

type attachment struct {
	URL       string `json:"url"`
	Name      string `json:"filename"`
	MediaType string `json:"content_type"`
	Size      int64  `json:"size"`
}

func (a attachment) translate(voice bool) messaging.Attachment {
	return messaging.Attachment{Ref: a.URL, Name: a.Name, MediaType: a.MediaType, Size: a.Size, Voice: voice}
}

type message struct {
	ID          string       `json:"id"`
	Type        int          `json:"type"`
	Flags       int          `json:"flags"`
	Channel     string       `json:"channel_id"`
	Guild       string       `json:"guild_id"`
	Webhook     string       `json:"webhook_id"`
	Author      user         `json:"author"`
	Content     string       `json:"content"`
	Mentions    []user       `json:"mentions"`
	Attachments []attachment `json:"attachments"`
	Parent      *message     `json:"referenced_message"`
	Forwards    []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
}

// TranslateMessage reads the data of a MESSAGE_CREATE event, for the bot with a user id.
// It gives no message for joins, pins and the like.
func TranslateMessage(payload []byte, bot string) ([]channel.Incoming, error) {
	var m message
	if json.Unmarshal(payload, &m) != nil || m.ID == "" || m.Channel == "" {
		return nil, errMalformed
	}
	in := channel.Incoming{
		ID: m.ID, Account: m.Author.ID, Name: m.Author.name(), Bot: m.Author.Bot || m.Webhook != "" || m.Author.ID == bot,
		From: messaging.Address{Platform: Platform, Chat: m.Channel, Message: m.ID, Group: m.Guild != ""},
		Text: m.words(bot), Addressed: slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == bot }),
	}
	for _, forward := range m.Forwards {
		in.Text, in.Forwarded = strings.TrimSpace(in.Text+"\n"+forward.Message.Content), true
		m.Attachments = append(m.Attachments, forward.Message.Attachments...)
	}
	for _, file := range m.Attachments {
		in.Attachments = append(in.Attachments, file.translate(m.Flags&voiceFlag != 0 && !in.Forwarded))
	}
	if parent := m.Parent; parent != nil {
		if in.Quote, in.QuoteAccount = parent.Content, cmp.Or(parent.Author.ID, messaging.UnknownAccount); parent.Author.ID == bot {
			in.QuoteAccount, in.Addressed = "", true
		}
	}
	if m.Type != ordinaryMessage && m.Type != replyMessage || in.Text == "" && in.Attachments == nil {
		return nil, nil
	}
	return []channel.Incoming{in}, nil
}

// words drops a leading mention of the bot, and names the people who are mentioned.
func (m message) words(bot string) string {
	text := strings.TrimSpace(strings.ReplaceAll(m.Content, "<@!", "<@"))
	if rest, ok := strings.CutPrefix(text, "<@"+bot+">"); ok && rest != "" {
		text = strings.TrimLeft(rest, " \n,:")
	}
	for _, mentioned := range m.Mentions {
		text = strings.ReplaceAll(text, "<@"+mentioned.ID+">", "@"+mentioned.name())
	}
	return text
}
