package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

type update struct {
	ID       *int64   `json:"update_id"`
	Message  *message `json:"message"`
	Callback *struct {
		ID      string   `json:"id"`
		From    *User    `json:"from"`
		Message *message `json:"message"`
		Data    string   `json:"data"`
	} `json:"callback_query"`
	raw []byte
}

type chat struct {
	ID       int64  `json:"id"`
	Type     string `json:"type"`
	Title    string `json:"title"`
	Name     string `json:"first_name"`
	Username string `json:"username"`
}

type location struct {
	Latitude  json.Number `json:"latitude"`
	Longitude json.Number `json:"longitude"`
}

func (l *location) words() string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf("[location %s, %s]", l.Latitude, l.Longitude)
}

type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	URL    string `json:"url"`
	User   *User  `json:"user"`
}

type file struct {
	ID        string `json:"file_id"`
	Name      string `json:"file_name"`
	MediaType string `json:"mime_type"`
	Size      int64  `json:"file_size"`
	Width     int64  `json:"width"`
	Height    int64  `json:"height"`
}

// media is the one file that a message, or a block of a rich one, may hold.
type media struct {
	Photo     []file `json:"photo"`
	Document  *file  `json:"document"`
	Audio     *file  `json:"audio"`
	Voice     *file  `json:"voice"`
	Video     *file  `json:"video"`
	VideoNote *file  `json:"video_note"`
	Animation *file  `json:"animation"`
}

type message struct {
	ID         int64 `json:"message_id"`
	From       *User `json:"from"`
	SenderChat *chat `json:"sender_chat"`
	Chat       chat  `json:"chat"`
	Thread     int64 `json:"message_thread_id"`
	InTopic    bool  `json:"is_topic_message"`

	Text            string   `json:"text"`
	Entities        []entity `json:"entities"`
	Caption         string   `json:"caption"`
	CaptionEntities []entity `json:"caption_entities"`

	ReplyTo *message `json:"reply_to_message"`
	Quote   *struct {
		Text string `json:"text"`
	} `json:"quote"`
	TopicCreated *struct{} `json:"forum_topic_created"`
	Origin       *struct{} `json:"forward_origin"`
	ForwardDate  int64     `json:"forward_date"`
	ViaBot       *User     `json:"via_bot"`

	Album string `json:"media_group_id"`
	media
	LivePhoto *struct {
		file
		Still []file `json:"photo"`
	} `json:"live_photo"`

	Rich      *rich `json:"rich_message"`
	Checklist *struct {
		Title string `json:"title"`
		Tasks []struct {
			Text     string   `json:"text"`
			Entities []entity `json:"text_entities"`
			Done     int64    `json:"completion_date"`
			DoneBy   *User    `json:"completed_by_user"`
		} `json:"tasks"`
	} `json:"checklist"`
	Story *struct {
		Chat chat `json:"chat"`
	} `json:"story"`
	Dice *struct {
		Emoji string `json:"emoji"`
		Value int    `json:"value"`
	} `json:"dice"`
	Sticker *struct {
		Emoji string `json:"emoji"`
	} `json:"sticker"`
	Location *location `json:"location"`
	Venue    *struct {
		Title   string `json:"title"`
		Address string `json:"address"`
	} `json:"venue"`
	Contact *struct {
		User
		Phone string `json:"phone_number"`
	} `json:"contact"`
	Poll *struct {
		Question string `json:"question"`
		Options  []struct {
			Text string `json:"text"`
		} `json:"options"`
	} `json:"poll"`
}

func (u *User) account() string { return strconv.FormatInt(u.ID, 10) }

func (u *User) name() string {
	return cmp.Or(strings.TrimSpace(u.FirstName+" "+u.LastName), u.Username)
}

func (m *message) address() messaging.Address {
	address := messaging.Address{
		Platform: Platform,
		Chat:     strconv.FormatInt(m.Chat.ID, 10),
		Message:  strconv.FormatInt(m.ID, 10),
		Group:    m.Chat.Type != "private",
	}
	// Outside a topic, a thread id only marks a chain of replies, and cannot be sent to.
	if m.InTopic && m.Thread != 0 {
		address.Thread = strconv.FormatInt(m.Thread, 10)
	}
	return address
}

func (m *message) forwarded() bool { return m.Origin != nil || m.ForwardDate != 0 || m.ViaBot != nil }

// repliedTo leaves out the notice that opened a topic, to which every post in it is linked.
func (m *message) repliedTo() *message {
	if m.ReplyTo == nil || m.ReplyTo.TopicCreated != nil {
		return nil
	}
	return m.ReplyTo
}

func (m *message) entities() []entity { return slices.Concat(m.Entities, m.CaptionEntities) }

// words gives a message's text, or says in words what it holds. It is empty for a service notice.
func (m *message) words() string {
	switch {
	case m.Sticker != nil:
		return "[sticker " + m.Sticker.Emoji + "]"
	case m.Location != nil && m.Venue != nil:
		return fmt.Sprintf("[location %s, %s: %s, %s]", m.Location.Latitude, m.Location.Longitude, m.Venue.Title, m.Venue.Address)
	case m.Location != nil:
		return m.Location.words()
	case m.Rich != nil && m.Text == "":
		return m.Rich.markdown()
	case m.Dice != nil:
		return fmt.Sprintf("[%s thrown: %d]", m.Dice.Emoji, m.Dice.Value)
	case m.Story != nil:
		by := m.Story.Chat
		return fmt.Sprintf("[a story by %s. Telegram does not show bots what is in a story; a screenshot would do]", cmp.Or(by.Title, by.Name, by.Username, "someone"))
	case m.Checklist != nil:
		lines := []string{"[checklist] " + m.Checklist.Title}
		for _, task := range m.Checklist.Tasks {
			lines = append(lines, checkbox(task.Done != 0 || task.DoneBy != nil)+" "+withLinks(task.Text, task.Entities))
		}
		return strings.Join(lines, "\n- ")
	case m.Contact != nil:
		return fmt.Sprintf("[contact %s, %s]", m.Contact.name(), m.Contact.Phone)
	case m.Poll != nil:
		lines := []string{"[poll] " + m.Poll.Question}
		for _, option := range m.Poll.Options {
			lines = append(lines, option.Text)
		}
		return strings.Join(lines, "\n- ")
	}
	return withLinks(cmp.Or(m.Text, m.Caption), m.entities())
}

// withLinks spells out the addresses that hide behind words. Entities count in UTF-16 units.
func withLinks(text string, entities []entity) string {
	units := utf16.Encode([]rune(text))
	var out strings.Builder
	done := 0
	for _, e := range entities {
		if end := e.Offset + e.Length; e.Type == "text_link" && end > done && end <= len(units) {
			out.WriteString(string(utf16.Decode(units[done:end])) + " (" + e.URL + ")")
			done = end
		}
	}
	return out.String() + string(utf16.Decode(units[done:]))
}

// quoted is a message's words, and the names of its files.
func (m *message) quoted() string { return channel.WithFileNames(m.words(), m.attachments()) }

func (m *message) attachments() []messaging.Attachment {
	own := m.media
	if live := m.LivePhoto; live != nil && own.Photo == nil {
		own.Photo, own.Video = live.Still, &live.file
	}
	return append(own.attachment(m.Voice != nil && !m.forwarded()), m.Rich.attachments()...)
}

// attachment takes spoken to mean that the file is the sender's own words.
func (m media) attachment(spoken bool) []messaging.Attachment {
	var found *file
	var name, mediaType string
	switch {
	case len(m.Photo) > 0:
		largest := slices.MaxFunc(m.Photo, func(a, b file) int { return cmp.Compare(a.Width*a.Height, b.Width*b.Height) })
		found, name, mediaType = &largest, "photo.jpg", "image/jpeg"
	case m.Voice != nil:
		found, name, mediaType = m.Voice, "voice.ogg", "audio/ogg"
	case m.Audio != nil:
		found, name, mediaType = m.Audio, "audio.mp3", "audio/mpeg"
	case m.Document != nil:
		found, name, mediaType = m.Document, "file", "application/octet-stream"
	default:
		found, name, mediaType = cmp.Or(m.Video, m.VideoNote, m.Animation), "video.mp4", "video/mp4"
	}
	if found == nil {
		return nil
	}
	return []messaging.Attachment{{
		Ref: found.ID, Name: cmp.Or(found.Name, name), MediaType: cmp.Or(found.MediaType, mediaType),
		Size: found.Size, Voice: spoken,
	}}
}
