package slack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

var (
	bracketed      = regexp.MustCompile(`<([^<>|]+)(?:\|([^<>]*))?>`)
	leadingMention = regexp.MustCompile(`^\s*<@(\w+)(?:\|[^>]*)?>[\s,:]*`)
	unescape       = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

type message struct {
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type"`
	User        string `json:"user"`
	Bot         string `json:"bot_id"`
	Text        string `json:"text"`
	Time        string `json:"ts"`
	Thread      string `json:"thread_ts"`
	ParentUser  string `json:"parent_user_id"`
	Profile     struct {
		Name string `json:"real_name"`
	} `json:"user_profile"`
	Files       []file       `json:"files"`
	Blocks      []*element   `json:"blocks"`
	Attachments []attachment `json:"attachments"`
}

type file struct {
	URL       string `json:"url_private"`
	Download  string `json:"url_private_download"`
	Name      string `json:"name"`
	MediaType string `json:"mimetype"`
	Subtype   string `json:"subtype"`
	Size      int64  `json:"size"`
}

func (f file) attachment(own bool) messaging.Attachment {
	return messaging.Attachment{Ref: cmp.Or(f.Download, f.URL), Name: f.Name, MediaType: f.MediaType, Size: f.Size, Voice: own && f.Subtype == "slack_audio"}
}

// readEvent gives no message for edits, link previews, joins and the like.
func readEvent(raw []byte, bot string) (none channel.Delivery, err error) {
	// Other kinds of event have objects where a message has strings.
	var kind struct {
		Type    string `json:"type"`
		Subtype string `json:"subtype"`
	}
	if json.Unmarshal(raw, &kind) != nil {
		return none, errMalformed
	}
	mentioned := kind.Type == "app_mention"
	if kind.Type != "message" && !mentioned || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, kind.Subtype) {
		return none, nil
	}
	var m message
	if json.Unmarshal(raw, &m) != nil || m.Channel == "" || m.Time == "" {
		return none, errMalformed
	}
	return channel.Delivery{Messages: channel.Worded(m.incoming(bot, mentioned))}, nil
}

func (m message) incoming(bot string, mentioned bool) channel.Incoming {
	from := messaging.Address{Platform: Platform, Chat: m.Channel, Thread: m.Thread, Message: m.Time, Group: m.ChannelType != "im" && !isDirect(m.Channel)}
	if from.Group {
		from.Thread = cmp.Or(m.Thread, m.Time)
	}
	// One post comes as both message and app_mention, with different event ids.
	in := channel.Incoming{
		ID: m.Channel + ":" + m.Time, From: from, Account: m.User, Name: m.Profile.Name,
		Bot:       m.Bot != "" || m.User == bot || m.User == "USLACKBOT",
		Addressed: mentioned || bot != "" && (m.ParentUser == bot || strings.Contains(m.Text, "<@"+bot+">") || strings.Contains(m.Text, "<@"+bot+"|")),
	}
	if lead := leadingMention.FindStringSubmatch(m.Text); lead != nil && (lead[1] == bot || bot == "" && mentioned) && lead[0] != m.Text {
		m.Text = m.Text[len(lead[0]):]
	}
	in.Text, in.Attachments, in.Forwarded = m.content()
	in.Unreadable = channel.UnknownKind
	return in
}

// content gathers a message's words and files, and reports whether any are someone else's.
func (m message) content() (text string, files []messaging.Attachment, forwarded bool) {
	text = withBlocks(strings.TrimSpace(readable(m.Text)), m.Blocks, m.Bot == "")
	for _, f := range m.Files {
		files = append(files, f.attachment(true))
	}
	for _, a := range m.Attachments {
		if words := a.words(); words != "" {
			text, forwarded = joinFilled("\n", text, words), forwarded || !a.pasted()
		}
		for _, f := range a.Files {
			files, forwarded = append(files, f.attachment(false)), true
		}
	}
	return text, files, forwarded
}

// readable undoes Slack's escapes, and spells out its links and mentions.
func readable(text string) string {
	return unescape.Replace(bracketed.ReplaceAllStringFunc(text, func(whole string) string {
		parts := bracketed.FindStringSubmatch(whole)
		target, label := parts[1], parts[2]
		switch {
		case target[0] == '@' || target[0] == '#':
			return target[:1] + cmp.Or(label, target[1:])
		case target[0] == '!':
			return cmp.Or(label, "@"+target[1:])
		case label == "":
			return target
		case target == label || target == "mailto:"+label || target == "http://"+label:
			return label
		default:
			return label + " (" + target + ")"
		}
	}))
}
