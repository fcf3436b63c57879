package slack

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWordsOutsideAMessagesTextAreRead(t *testing.T) {
	rich := func(text string) string {
		return `{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"` + text + `","style":{"bold":true}}]}]}`
	}
	for _, tc := range []struct {
		name, fields, want string
		forwarded          bool
	}{
		{"rich text is not said twice", `"text":"*a* b","blocks":[` + rich("a b") + `]`, "*a* b", false},
		{
			"a pasted table", `"text":"sum","attachments":[{"fallback":"[no preview available]","blocks":[{"type":"table","rows":[[` +
				rich("Item") + `,{"type":"raw_text","text":"Cost"}],[null,{"type":"raw_number","value":4.5}]]}]}]`, "sum\n| Item | Cost |\n|  | 4.5 |", false,
		},
		{
			"an alert in blocks", `"bot_id":"B1","text":"Alert","blocks":[{"type":"header","text":{"type":"plain_text","text":"Disk full"}},` +
				`{"type":"section","fields":[{"type":"mrkdwn","text":"<https://example.com|db1> &gt; 95%"}]}]`, "Alert\nDisk full\ndb1 (https://example.com) > 95%", false,
		},
		{
			"an alert in attachments", `"attachments":[{"fallback":"x","title":"Down","text":"since 9","fields":[{"title":"Errors","value":"12"}]}]`,
			"Down\nsince 9\nErrors: 12", true,
		},
		{
			"a forwarded file", `"attachments":[{"is_share":true,"author_name":"Bo","from_url":"https://x.slack.com/p1","files":[{"name":"plan.pdf","url_private":"u"}]}]`,
			"[forwarded from Bo] plan.pdf", true,
		},
		{
			"a forwarded alert", `"attachments":[{"is_msg_unfurl":true,"message_blocks":[{"message":{"blocks":[{"type":"section","text":{"type":"mrkdwn","text":"Down"}}]}}]}]`,
			"[forwarded] Down", true,
		},
		{"a link's preview", `"text":"<https://example.com>","attachments":[{"from_url":"https://example.com","text":"Buy now"}]`, "https://example.com", false},
		{"a block of a new shape", `"text":"hi","blocks":[{"type":"new","elements":7}]`, "hi", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			delivery, err := readEvent([]byte(`{"type":"message","channel":"D1","user":"U1","ts":"1.2",`+tc.fields+`}`), "UBOT")
			if err != nil || len(delivery.Messages) != 1 {
				t.Fatalf("got %+v, %v", delivery, err)
			}
			got := delivery.Messages[0]
			for _, file := range got.Attachments {
				got.Text += " " + file.Name
			}
			if got.Text != tc.want || got.Forwarded != tc.forwarded {
				t.Errorf("got %q (forwarded: %t), want %q", got.Text, got.Forwarded, tc.want)
			}
		})
	}
}

func TestAManifestIsWholeWithOrWithoutAnAddress(t *testing.T) {
	for _, address := range []string{"", "https://talaria.test/hooks/main/slack"} {
		var manifest struct {
			Features struct {
				Commands []struct{ URL string } `json:"slash_commands"`
			}
			Settings struct {
				Socket        bool `json:"socket_mode_enabled"`
				Interactivity struct {
					On bool `json:"is_enabled"`
				}
				Events struct {
					URL string   `json:"request_url"`
					Bot []string `json:"bot_events"`
				} `json:"event_subscriptions"`
			}
		}
		err := json.Unmarshal([]byte(Manifest(address)), &manifest)
		if s := manifest.Settings; err != nil || s.Socket != (address == "") || !s.Interactivity.On || s.Events.URL != address ||
			!strings.Contains(strings.Join(s.Events.Bot, " "), "message.im") || len(manifest.Features.Commands) != 1 {
			t.Errorf("for %q: %s (%v)", address, Manifest(address), err)
		}
	}
}
