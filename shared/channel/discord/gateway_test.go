package discord_test

import (
	"fmt"
	"net/http"
	"testing"

	"talaria/shared/channel"
	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/discord"
)

func TestOrdinaryMessagesComeByTheGatewayWhichIsResumed(t *testing.T) {
	const hello = `>{"op":10,"d":{"heartbeat_interval":20}}`
	said := func(n int) string {
		return fmt.Sprintf(`>{"op":0,"s":%d,"t":"MESSAGE_CREATE","d":{"id":"%[1]d","channel_id":"5","author":{"id":"7"},"content":"<@1> hi %[1]d"}}`, n)
	}
	api := channeltest.NewAPI(t, func(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/v10/gateway/bot":
			fmt.Fprintf(w, `{"url":%q}`, api.URL+"/first")
		case "/first/":
			channeltest.Converse(w, r, hello, `"intents":37376`,
				`>{"op":0,"s":1,"t":"READY","d":{"session_id":"s1","user":{"id":"1"},"resume_gateway_url":"`+api.URL+`/again"}}`, said(2), `{"d":2,"op":1}`)
		case "/again/":
			channeltest.Converse(w, r, hello, `"seq":2,"session_id":"s1"`, said(3))
		}
	})
	env := map[string]string{discord.TokenVariable: "stand-in", discord.APIVariable: api.URL}
	heard := channeltest.NewWorld(t, channeltest.Subject{Description: discord.Describe(), Env: env}).Listen(2)
	if heard[0].Text != "hi 2" || heard[1].Text != "hi 3" {
		t.Errorf("heard %+v", heard)
	}
}

func TestAMentionOfTheBotsOwnRoleCallsIt(t *testing.T) {
	said := func(role int) string {
		return fmt.Sprintf(`>{"op":0,"s":%d,"t":"MESSAGE_CREATE","d":{"id":"%[1]d","channel_id":"5","guild_id":"6","author":{"id":"7"},`+
			`"content":"<@&%[1]d> hi","mention_roles":["%[1]d"]}}`, role)
	}
	api := channeltest.NewAPI(t, func(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/v10/gateway/bot":
			fmt.Fprintf(w, `{"url":%q}`, api.URL)
		case "/api/v10/guilds/6/roles":
			fmt.Fprint(w, `[{"id":"8","tags":{"bot_id":"2"}},{"id":"9","tags":{"bot_id":"1"}},{"id":"6"}]`)
		default:
			channeltest.Converse(w, r, `>{"op":0,"s":1,"t":"READY","d":{"session_id":"s1","user":{"id":"1"}}}`, said(8), said(9), "never")
		}
	})
	env := map[string]string{discord.TokenVariable: "stand-in", discord.APIVariable: api.URL}
	heard := channeltest.NewWorld(t, channeltest.Subject{Description: discord.Describe(), Env: env}).Listen(2)
	if heard[0].Addressed || !heard[1].Addressed || heard[1].Text != "hi" {
		t.Errorf("heard %+v", heard)
	}
}

func TestAMessageWithNoTextIsReadOrNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`"sticker_items":[{"name":"Wave"}]`:                                                       "[sticker Wave]",
		`"poll":{"question":{"text":"Tea?"},"answers":[{"poll_media":{"text":"Yes"}}]}`:           "[poll] Tea?\n- Yes",
		`"message_snapshots":[{"message":{"embeds":[{"title":"Down","description":"since 9"}]}}]`: "Down\nsince 9",
		`"activity":{"type":1}`: channel.UnknownKind,
	} {
		got, err := discord.TranslateMessage([]byte(`{"id":"1","channel_id":"5","author":{"id":"7"},`+fields+`}`), "1", nil)
		if err != nil || len(got) != 1 || got[0].Text+got[0].Unreadable != want {
			t.Errorf("%s gave %+v, %v", fields, got, err)
		}
	}
}
