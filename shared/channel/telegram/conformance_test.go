package telegram_test

import (
	"net/http"
	"strconv"
	"testing"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/telegram"
	"talaria/shared/channel/telegram/telegramtest"
)

func subject(t testing.TB) channeltest.Subject {
	server := telegramtest.New(t)
	server.AddFile("list", []byte(channeltest.FileData))
	env := server.Env()
	env[telegram.UsernameVariable] = telegramtest.Username
	return channeltest.Subject{
		Description: telegram.Describe(), Env: env, Person: "42", Stranger: "66", Groups: true, Threads: true, Bots: true,
		Request: eventRequest, Posts: func() []channeltest.Post { return postsOf(server) },
		Sign: func(t testing.TB, url, body string) *http.Request {
			return channeltest.NewRequest(t, url, body, telegram.SecretHeader, telegramtest.Secret)
		},
		RateLimit: func() { server.Fail("sendMessage", telegramtest.Fault{Status: 429, RetryAfter: 7}) },
		Outage:    func() { server.Fail("sendMessage", telegramtest.Fault{Status: 502, Description: telegramtest.Token}) },
		Limit:     4096, Length: markup.UTF16, Visible: telegramtest.ParseHTML,
	}
}

func eventRequest(t testing.TB, url string, event channeltest.Event) *http.Request {
	user, _ := strconv.ParseInt(event.Account, 10, 64)
	update := telegramtest.Update{ID: int64(event.ID), User: user, Text: event.Text, Bot: event.Bot || event.Own, Pressed: event.Pressed}
	if event.Group {
		update.Group = -5
	}
	if event.Thread {
		update.Topic = 8
	}
	if event.Mention {
		update.Text = "@" + telegramtest.Username + " " + update.Text
	}
	if event.File {
		update.More = `{"document":{"file_id":"list","file_name":"list.txt"}}`
	}
	return update.Request(t, url)
}

func postsOf(server *telegramtest.Server) (posts []channeltest.Post) {
	for _, m := range server.Messages() {
		post := channeltest.Post{Chat: strconv.FormatInt(m.Chat, 10), Thread: strconv.FormatInt(m.Thread, 10), Markup: m.Markup, Silent: m.Silent, Edited: len(m.Earlier) > 0}
		for _, button := range m.Buttons {
			post.Commands = append(post.Commands, button.Data)
		}
		if m.File != nil {
			post.File = m.File.Data
		}
		posts = append(posts, post)
	}
	return posts
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }
