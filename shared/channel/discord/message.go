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

type pollText struct {
	Text string `json:"text"`
}

type embed struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Fields      []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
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
	Roles       []string     `json:"mention_roles"`
	Embeds      []embed      `json:"embeds"`
	Stickers    []struct {
		Name string `json:"name"`
	} `json:"sticker_items"`
	Poll *struct {
		Question pollText `json:"question"`
		Answers  []struct {
			Media pollText `json:"poll_media"`
		} `json:"answers"`
	} `json:"poll"`
	Parent   *message `json:"referenced_message"`
	Forwards []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
}

// TranslateMessage reads the data of a MESSAGE_CREATE event, for the bot with a user id.
// roleIn gives the bot's own role in a server, and is asked only if some role is mentioned.
// It gives no message for joins, pins and the like.
func TranslateMessage(payload []byte, bot string, roleIn func(guild string) string) ([]channel.Incoming, error) {
	var m message
	if json.Unmarshal(payload, &m) != nil || m.ID == "" || m.Channel == "" {
		return nil, errMalformed
	}
	// Discord offers the role, which has the bot's name, right beside the bot.
	if len(m.Roles) > 0 && !m.Author.Bot {
		if role := roleIn(m.Guild); slices.Contains(m.Roles, role) {
			m.Content, m.Mentions = strings.ReplaceAll(m.Content, "<@&"+role+">", "<@"+bot+">"), append(m.Mentions, user{ID: bot, Username: "you"})
		}
	}
	in := channel.Incoming{
		ID: m.ID, Account: m.Author.ID, Name: m.Author.name(), Bot: m.Author.Bot || m.Webhook != "" || m.Author.ID == bot,
		From: messaging.Address{Platform: Platform, Chat: m.Channel, Message: m.ID, Group: m.Guild != ""},
		Text: m.words(bot), Addressed: slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == bot }),
	}
	for _, forward := range m.Forwards {
		in.Text, in.Forwarded = strings.TrimSpace(in.Text+"\n"+forward.Message.quoted(bot)), true
		m.Attachments = append(m.Attachments, forward.Message.Attachments...)
	}
	in.Attachments, in.Unreadable = m.files(m.Flags&voiceFlag != 0 && !in.Forwarded), channel.UnknownKind
	if parent := m.Parent; parent != nil {
		if in.Quote, in.QuoteAccount = channel.WithFileNames(parent.quoted(bot), parent.files(false)), cmp.Or(parent.Author.ID, messaging.UnknownAccount); parent.Author.ID == bot {
			in.QuoteAccount, in.Addressed = "", true
		}
	}
	if m.Type != ordinaryMessage && m.Type != replyMessage {
		return nil, nil
	}
	return channel.Worded(in), nil
}

func (m message) files(voice bool) (files []messaging.Attachment) {
	for _, file := range m.Attachments {
		files = append(files, file.translate(voice))
	}
	return files
}

// quoted adds the cards of a message that is forwarded or answered, where an app's alert has its words.
func (m message) quoted(bot string) string {
	lines := []string{m.words(bot)}
	for _, card := range m.Embeds {
		lines = append(lines, card.Title, card.Description)
		for _, field := range card.Fields {
			lines = append(lines, field.Name+": "+field.Value)
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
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
	for _, sticker := range m.Stickers {
		text += "\n[sticker " + sticker.Name + "]"
	}
	if m.Poll != nil {
		text += "\n[poll] " + m.Poll.Question.Text
		for _, answer := range m.Poll.Answers {
			text += "\n- " + answer.Media.Text
		}
	}
	return strings.TrimSpace(text)
}
