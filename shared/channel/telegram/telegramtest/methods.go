package telegramtest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

var (
	secretShape  = regexp.MustCompile(`^[\w-]{0,256}$`)
	commandShape = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	// Telegram wants HTTPS; the emulated stack has only loopback.
	webhookShape = regexp.MustCompile(`^(https://|http://(127\.0\.0\.1|localhost))`)
)

type params struct {
	Chat      json.Number `json:"chat_id"`
	Thread    json.Number `json:"message_thread_id"`
	Message   int64       `json:"message_id"`
	Text      string      `json:"text"`
	ParseMode string      `json:"parse_mode"`
	Silent    bool        `json:"disable_notification"`
	Reply     struct {
		Message int64 `json:"message_id"`
	} `json:"reply_parameters"`
	Keyboard struct {
		Rows [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup"`
	FileID   string `json:"file_id"`
	URL      string `json:"url"`
	Secret   string `json:"secret_token"`
	Offset   int64  `json:"offset"`
	Timeout  int    `json:"timeout"`
	Commands []struct {
		Command     string `json:"command"`
		Description string `json:"description"`
	} `json:"commands"`
	file *File
}

func badRequest(why string) *Fault {
	return &Fault{Status: http.StatusBadRequest, Description: "Bad Request: " + why}
}

func (s *Server) apply(method string, p params) (any, *Fault) {
	switch method {
	case "getMe":
		return map[string]any{"id": BotID, "is_bot": true, "first_name": "Talaria", "username": Username}, nil
	case "sendMessage", "sendDocument", "sendPhoto", "sendVoice":
		return s.send(strings.ToLower(strings.TrimPrefix(method, "send")), p)
	case "editMessageText":
		return s.edit(p)
	case "deleteMessage":
		at := slices.IndexFunc(s.messages, func(m Message) bool { return m.ID == p.Message && strconv.FormatInt(m.Chat, 10) == p.Chat.String() })
		if at < 0 {
			return nil, badRequest("message to delete not found")
		}
		s.messages = slices.Delete(s.messages, at, at+1)
		return true, nil
	case "sendChatAction", "answerCallbackQuery":
		return true, nil
	case "getFile":
		if _, ok := s.files[p.FileID]; !ok {
			return nil, badRequest("invalid file_id")
		}
		return map[string]string{"file_id": p.FileID, "file_path": "files/" + p.FileID}, nil
	case "getWebhookInfo":
		return map[string]any{"url": s.webhook, "pending_update_count": len(s.updates)}, nil
	case "setWebhook", "deleteWebhook":
		if p.URL != "" && !webhookShape.MatchString(p.URL) || !secretShape.MatchString(p.Secret) {
			return nil, badRequest("bad webhook: an HTTPS URL and a secret token of allowed characters must be provided")
		}
		s.webhook, s.secret = p.URL, p.Secret
		return true, nil
	case "setMyCommands":
		return true, checkCommands(p)
	case "getUpdates":
		if s.webhook != "" {
			return nil, &Fault{Status: http.StatusConflict, Description: "Conflict: can't use getUpdates method while webhook is active"}
		}
		s.updates = slices.DeleteFunc(s.updates, func(u Update) bool { return u.ID < p.Offset })
		return nil, nil
	default:
		return nil, &Fault{Status: http.StatusNotFound, Description: "Not Found"}
	}
}

func checkCommands(p params) *Fault {
	for _, c := range p.Commands {
		if !commandShape.MatchString(c.Command) || c.Description == "" || len([]rune(c.Description)) > 256 {
			return badRequest("BOT_COMMAND_INVALID")
		}
	}
	return nil
}

func (s *Server) send(kind string, p params) (any, *Fault) {
	if kind != "message" && (p.file == nil || p.file.Kind != kind || len(p.file.Data) == 0) {
		return nil, badRequest("there is no " + kind + " in the request")
	}
	message, refusal := compose(p)
	if refusal != nil {
		return nil, refusal
	}
	s.made++
	message.ID, message.Silent = s.made, p.Silent
	s.messages = append(s.messages, message)
	return map[string]int64{"message_id": message.ID}, nil
}

func (s *Server) edit(p params) (any, *Fault) {
	next, refusal := compose(p)
	if refusal != nil {
		return nil, refusal
	}
	at := slices.IndexFunc(s.messages, func(m Message) bool { return m.ID == p.Message && m.Chat == next.Chat })
	if at < 0 {
		return nil, badRequest("message to edit not found")
	}
	old := s.messages[at]
	if old.Markup == next.Markup && slices.Equal(old.Buttons, next.Buttons) {
		return nil, badRequest("message is not modified")
	}
	next.ID, next.Thread, next.ReplyTo, next.Earlier = old.ID, old.Thread, old.ReplyTo, append(slices.Clone(old.Earlier), old.Text)
	next.Silent = old.Silent
	s.messages[at] = next
	return map[string]int64{"message_id": next.ID}, nil
}

func compose(p params) (Message, *Fault) {
	m := Message{Text: p.Text, Markup: p.Text, ParseMode: p.ParseMode, ReplyTo: p.Reply.Message, File: p.file, Buttons: slices.Concat(p.Keyboard.Rows...)}
	m.Thread, _ = p.Thread.Int64() // It is optional.
	var err error
	if m.Chat, err = p.Chat.Int64(); err != nil || m.Chat == 0 {
		return m, badRequest("chat not found")
	}
	if p.ParseMode == "HTML" {
		if m.Text, err = ParseHTML(p.Text); err != nil {
			return m, badRequest("can't parse entities: " + err.Error())
		}
	}
	switch {
	case p.ParseMode != "" && p.ParseMode != "HTML":
		return m, badRequest("unsupported parse_mode")
	case strings.TrimSpace(m.Text) == "" && m.File == nil:
		return m, badRequest("message text is empty")
	case len(utf16.Encode([]rune(m.Text))) > 4096:
		return m, badRequest("message is too long")
	case slices.ContainsFunc(m.Buttons, func(b Button) bool { return b.Label == "" || b.Data == "" || len(b.Data) > 64 }):
		return m, badRequest("BUTTON_DATA_INVALID")
	}
	return m, nil
}
