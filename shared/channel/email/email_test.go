package email_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/email"
	"talaria/shared/channel/email/emailtest"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

const (
	ada       = "ada@example.com"
	multipart = "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n\n%s\n--b\n" +
		"Content-Type: %s\nContent-Disposition: attachment; filename=a\n\n%s\n--b--\n"
)

func subject(t testing.TB) (channeltest.Subject, *emailtest.Server) {
	server := emailtest.New(t)
	return channeltest.Subject{
		Description: email.Describe(), Env: server.Env(), Person: "Ada@Example.com", Stranger: "eve@example.com", Bots: true,
		Deliver: func(t testing.TB, event channeltest.Event, with platform.Listening) {
			rest := "Content-Type: text/plain; charset=utf-8\n\n" + event.Text
			switch {
			case event.Own:
				event.Account = emailtest.Address
			case event.Bot:
				rest = "Auto-Submitted: auto-replied\n" + rest
			case event.File:
				rest = fmt.Sprintf(multipart, event.Text, "application/pdf", channeltest.FileData)
			}
			if event.FollowsUp {
				rest = "References: <1@" + event.Account[strings.Index(event.Account, "@")+1:] + ">\n" + rest
			}
			server.Put(t, emailtest.Mail(event.Account, emailtest.Address, fmt.Sprint(event.ID), rest))
			_ = email.Describe().Poll(t.Context(), &config.Config{Env: server.Env(), Trusted: true}, with) // The suite judges by what is stored.
		},
		Posts: func() (posts []channeltest.Post) {
			for _, mail := range server.Sent() {
				post := channeltest.Post{Chat: strings.Trim(mail.GetHeader("To"), "<>"), Markup: mail.HTML}
				for _, file := range mail.Attachments {
					post.File = file.Content
				}
				posts = append(posts, post)
			}
			return posts
		},
		RateLimit: func() { server.Refuse(454) }, Outage: func() { server.Refuse(451) },
		Limit: 1 << 20, Length: markup.Bytes, Visible: telegramtest.ParseHTML,
	}, server
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject {
		s, _ := subject(t)
		return s
	})
}

// arrive has SES store a mail, and returns what a poll makes of it.
func arrive(t *testing.T, raw string) (got channel.Incoming, _ channel.Fetcher) {
	t.Helper()
	st := inmemory.New().Store
	cfg := &config.Config{Agent: "main", Env: config.Env{
		email.AddressVariable: emailtest.Address, email.PasswordVariable: "x", email.IMAPVariable: "ses", email.SMTPVariable: "127.0.0.1",
	}}
	if _, err := st.Blobs.Put(t.Context(), "main/mail/new/1", []byte(strings.Replace(raw, "mx.bots.example", "amazonses.com", 1)), store.BlobCondition{}); err != nil {
		t.Fatal(err)
	}
	err := email.Describe().Poll(t.Context(), cfg, platform.Listening{Store: st, Log: slog.New(slog.DiscardHandler), Accept: func(_ context.Context, in channel.Incoming) error {
		got = in
		return nil
	}})
	if left, _ := st.Blobs.List(t.Context(), "main/mail/new/"); err != nil || len(left) > 0 {
		t.Fatalf("Poll = %v, and left %v", err, left)
	}
	sender, _ := email.Describe().Sender(cfg, st)
	return got, sender.(channel.Fetcher)
}

func TestWhatIsReadOfAMail(t *testing.T) {
	const reply = "Subject: Re: x\nIn-Reply-To: <0@x>\n"
	for _, tc := range []struct {
		name, rest, want string
		forwarded        bool
	}{
		{"charsets", "Subject: =?iso-8859-1?Q?Caf=E9?=\nContent-Type: text/plain; charset=koi8-r\n\n\xc4\xc1", "Subject: Café\n\nда", false},
		{"no charset", "Subject: Caf\xe9\n\nUn caf\xe9 \xe0 No\xebl", "Subject: Café\n\nUn café à Noël", false},
		{"HTML with no charset", reply + "Content-Type: text/html\n\n<p>Gr\xfc\xdfe", "Grüße", false},
		{"UTF-8 that is cut short", reply + "Content-Type: text/plain; charset=utf-8\n\nGrüße aus Köln \xc3", "Grüße aus Köln \uFFFD", false},
		{"quote below", reply + "\nYes\n\nOn Mon, 3 May 2027, Agent <a@b>\nwrote:\n\n> Shall I?\n> Or not\n", "Yes", false},
		{"answers between quotes", reply + "\n> One?\nYes\n> Two?\nNo\n-- \nAda", "Yes\n\nNo", false},
		{"Outlook", reply + "\nYes\n\n________________\nFrom: Agent\nSent: Monday\n\nShall I?", "Yes", false},
		{"HTML only", reply + "Content-Type: text/html\n\n<style>p{}</style><p>Tea &amp; rice</p><blockquote>old</blockquote>", "Tea & rice", false},
		{"UTF-8 with no charset", reply + "\nEnvoyé с Á", "Envoyé с Á", false},
		{"UTF-8 marked as ASCII", reply + "Content-Type: text/plain; charset=US-ASCII\nContent-Transfer-Encoding: quoted-printable\n\nEnvoy=C3=A9 =D1=81", "Envoyé с", false},
		{"a charset in the HTML", reply + "Content-Type: text/html\n\n<meta charset=windows-1250>\xa3\xf3d\x9f", "Łódź", false},
		{"a journey", reply + "\nBook it\nFrom: Lisbon\nTo: Porto\nDate: 3 May\nThanks", "Book it\nFrom: Lisbon\nTo: Porto\nDate: 3 May\nThanks", false},
		{"a journey above Outlook's", reply + "\nFrom: Lisbon\nDate: 3 May\n\nFrom: Agent <a@b>\nSent: Monday\nSubject: x\n\nWhere?", "From: Lisbon\nDate: 3 May", false},
		{"Hotmail", reply + "\nYes\n\nDate: Mon, 3 May 2027\nSubject: x\nFrom: a@b\nTo: ada@example.com\n\nShall I?", "Yes", false},
		{"Russian Windows Mail", reply + "\nДа\n\nОт: Агент\nОтправлено: 3 мая 2027 г.\nКому: Ада\nТема: x\n\nСделать?", "Да", false},
		{"Outlook in HTML", reply + "Content-Type: text/html\n\n<p>Ja</p><hr><div><b>Von:</b> Agent<br><b>Gesendet:</b> Montag<br><b>Betreff:</b> x</div><p>Soll ich?", "Ja", false},
		{"command", "Subject: x\n\n/new", "/new", false},
		{"forward", "Subject: Fwd: List\nReferences: <0@x>\n\nAdd\n> limes", "Subject: Fwd: List\n\nAdd\n> limes", true},
		{"attached mail", fmt.Sprintf(multipart, "See", "message/rfc822", "From: bo@x\nSubject: List\n\nlimes"), "See\n\n[Forwarded mail from bo@x: List]\nlimes", true},
	} {
		if got, _ := arrive(t, emailtest.Mail(ada, emailtest.Address, "1", tc.rest)); got.Text != tc.want || got.Forwarded != tc.forwarded {
			t.Errorf("%s: read %q (forwarded: %t), want %q", tc.name, got.Text, got.Forwarded, tc.want)
		}
	}
	if got, _ := arrive(t, emailtest.Mail(ada, "bo@example.com", "1", "\n/new")); !got.Forwarded {
		t.Error("a mail to someone else counts as its sender's words to us")
	}
	got, fetcher := arrive(t, emailtest.Mail(ada, "family@bots.example", "1", fmt.Sprintf(multipart, "See", "application/pdf", "data")))
	if data, err := fetcher.Fetch(t.Context(), got.From, got.Attachments[0]); string(data) != "data" || got.Aliases[0] != "family" {
		t.Errorf("a mail to a group gave %+v, %q, %v", got, data, err)
	}
}

func TestASenderCountsOnlyWithDMARCOrAlignedDKIM(t *testing.T) {
	for results, want := range map[string]bool{
		"amazonses.com; dkim=pass header.i=@mail.example.com":                                          true,
		"amazonses.com;\r\n DMARC=pass (p=NONE; sp=NONE) header.from=example.com":                      true,
		"amazonses.com; spf=pass smtp.mailfrom=example.com":                                            false,
		"amazonses.com; dkim=pass header.d=notexample.com":                                             false,
		"amazonses.com; dmarc=pass header.from=example.net":                                            false,
		"amazonses.com; spf=fail (x; dmarc=pass header.from=example.com )":                             false,
		`amazonses.com; spf=fail smtp.mailfrom="; dmarc=pass header.from=example.com "@x`:              false,
		"elsewhere.example; dmarc=pass header.from=example.com":                                        false,
		"amazonses.com; none\r\nAuthentication-Results: amazonses.com; dkim=pass header.d=example.com": false,
		"amazonses.com; dkim=pass header.d=example.com\r\nFrom: eve@example.com":                       false,
	} {
		if got, _ := arrive(t, "Authentication-Results: "+results+"\r\nFrom: "+ada+"\r\n\r\nhi"); (got.Account == ada) != want {
			t.Errorf("%q gave %+v", results, got)
		}
	}
}

func TestEachThreadIsAConversationWithItsOwnHeaders(t *testing.T) {
	s, server := subject(t)
	w := channeltest.NewWorld(t, s)
	hear := func(id, rest string) channeltest.Stored {
		server.Put(t, emailtest.Mail(ada, emailtest.Address, id, rest))
		w.Offer(channeltest.Event{Own: true, Text: "this only has the mailbox read"})
		return w.Take()[0]
	}
	invoice, holiday := hear("i", "Subject: Invoice\n\nPay?"), hear("h", "Subject: Holiday\n\nGo?")
	id, _ := w.Send(w.Message(invoice.From, "Yes"))
	if sent := server.Sent()[0]; sent.GetHeader("Subject") != "Re: Invoice" || sent.GetHeader("In-Reply-To") != "<i@example.com>" {
		t.Errorf("the answer has %v", sent.Root.Header)
	}
	next := hear("j", "Subject: Re: Invoice\nIn-Reply-To: "+id+"\n\nThanks")
	if next.Conversation != invoice.Conversation || holiday.Conversation == invoice.Conversation || holiday.Profile.Scope != "person:owner" {
		t.Errorf("the conversations are %s, %s and %s", invoice.Conversation, next.Conversation, holiday.Conversation)
	}
}

func FuzzMail(f *testing.F) {
	f.Add(emailtest.Mail(ada, emailtest.Address, "1", "In-Reply-To: <0@x>\n"+fmt.Sprintf(multipart, "On 3:\n> x", "message/rfc822", "From: a\n\nb")))
	f.Fuzz(func(t *testing.T, raw string) { arrive(t, raw) })
}
