package slack_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/slack"
	"talaria/shared/channel/slack/slacktest"
	"talaria/shared/config"
)

var links = regexp.MustCompile(`<https?://[^<>|]+\|([^<>]*)>`)

func subject(t testing.TB) channeltest.Subject {
	server := slacktest.New(t)
	return channeltest.Subject{
		Description: slack.Describe(), AlwaysLoud: true, Env: server.Env(), Person: "U1", Stranger: "U9", Groups: true, Threads: true, Bots: true,
		Request: server.Request, Sign: slacktest.Sign, Posts: server.Posts,
		Handshake: func(t testing.TB, url string) (*http.Request, string) {
			return slacktest.Sign(t, url, `{"type":"url_verification","challenge":"c4a1"}`), "c4a1"
		},
		RateLimit: func() { server.Fail(429, `{"ok":false,"error":"ratelimited"}`, "Retry-After", "7") },
		Outage:    func() { server.Fail(200, `{"ok":false,"error":"internal_error"}`) },
		Limit:     3000, Length: markup.UTF16,
		Visible: func(text string) (string, error) {
			if text = links.ReplaceAllString(text, "$1"); strings.Contains(text, "<") {
				return "", errors.New("a bare < could mention someone")
			}
			return text, nil
		},
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }

func TestThePublishedSignatureHoldsForFiveMinutes(t *testing.T) {
	const body = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&" +
		"user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2F" +
		"T1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
	synctest.Test(t, func(t *testing.T) {
		receiver := slack.NewReceiver(&config.Config{Env: config.Env{slack.SecretVariable: "8f742231b10e8888abcd99yyyzzz85a5"}})
		request := channeltest.NewRequest(t, "/", body, "X-Slack-Request-Timestamp", "1531420618",
			"X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503")
		time.Sleep(time.Until(time.Unix(1531420618, 0)))
		if got, err := receiver.Receive(request, []byte(body)); err != nil || got.Messages[0].Text != "/webhook-collect" {
			t.Errorf("Receive = %+v, %v", got, err)
		}
		time.Sleep(6 * time.Minute)
		if _, err := receiver.Receive(request, []byte(body)); !errors.Is(err, channel.ErrForged) {
			t.Errorf("a replay gave %v", err)
		}
	})
}

func TestOnePostInThreeEventsIsStoredOnce(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	post := channeltest.Object{"channel": "C1", "user": "U1", "ts": "1.2", "text": "<@UBOT> see <https://example.com/?a&amp;b|this>"}
	for _, kind := range [][2]string{{"message", ""}, {"app_mention", ""}, {"message", "message_changed"}} {
		post["type"], post["subtype"] = kind[0], kind[1]
		if code := w.Serve(w.Sign(t, w.URL, slacktest.Callback(post))).Code; code != http.StatusOK {
			t.Errorf("%v got %d", kind, code)
		}
	}
	if got := w.Take(); len(got) != 1 || got[0].Text != "see this (https://example.com/?a&b)" {
		t.Errorf("stored %+v", got)
	}
}

func TestACommandWhereTheBotIsNoMemberIsAnsweredDirectly(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	w.Serve(w.Sign(t, w.URL, "command=%2Ftalaria&text=title+x&channel_id=CPRIVATE&user_id=U1&trigger_id=1"))
	in := w.Take()[0]
	if _, post := w.Send(w.Message(in.From, "done")); in.Text != "/title x" || post.Chat != "U1" {
		t.Errorf("%q was answered with %+v", in.Text, post)
	}
}

func TestTheTokenGoesToNoOtherHost(t *testing.T) {
	w := channeltest.NewWorld(t, subject(t))
	other := slacktest.New(t)
	if _, err := w.Sender.(channel.Fetcher).Fetch(t.Context(), messaging.Address{}, messaging.Attachment{Ref: other.URL + "/download"}); err == nil {
		t.Error("a file on another host was fetched")
	}
}
