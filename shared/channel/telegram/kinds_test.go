package telegram

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"talaria/shared/channel"
	"talaria/shared/config"
)

func hear(t *testing.T, content string) (in channel.Incoming) {
	t.Helper()
	u, err := decodeUpdate([]byte(`{"update_id":1,"message":{"message_id":2,"from":{"id":7},"chat":{"id":7,"type":"private"},` + content + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	heard, err := NewReceiver(&config.Config{}).translate(t.Context(), u)
	if err != nil {
		t.Fatal(err)
	}
	return append(heard, in)[0]
}

const richSample = `{"blocks":[
	{"type":"heading","size":2,"text":"Plan"},
	{"type":"paragraph","text":["See ",{"type":"url","text":{"type":"bold","text":"this"},"url":"https://example.com"}," for 10",{"type":"superscript","text":"6"}]},
	{"type":"list","items":[{"label":"1.","has_checkbox":true,"is_checked":true,"blocks":[{"type":"paragraph","text":"Pack"}]}]},
	{"type":"table","cells":[[{"text":"a","rowspan":2,"align":"left","valign":"top"},{"text":"b","align":"left","valign":"top"}],[{"text":"c","align":"left","valign":"top"}]]},
	{"type":"blockquote","blocks":[{"type":"pre","language":"go","text":"x"}]},
	{"type":"details","summary":"More","blocks":[{"type":"photo","photo":[{"file_id":"p","file_unique_id":"p","width":1,"height":1}],"caption":{"text":"A map"}}]}]}`

func TestEachKindOfMessageIsReadOrNamed(t *testing.T) {
	const fromBot = `"text":"this one","reply_to_message":{"message_id":1,"from":{"id":1,"is_bot":true},"chat":{"id":7},`
	for _, tc := range []struct{ content, text, quote, unreadable, file string }{
		{
			content: `"rich_message":` + richSample, file: "p",
			text: "## Plan\n\nSee this (https://example.com) for 10^6\n\n1. [x] Pack\n\n| a | b |\n|  | c |\n\n> ```go\n> x\n> ```\n\nMore\nA map",
		},
		{content: `"checklist":{"title":"Shop","tasks":[{"id":1,"text":"rice","completion_date":5},{"id":2,"text":"tea"}]}`, text: "[checklist] Shop\n- [x] rice\n- [ ] tea"},
		{content: `"story":{"chat":{"id":3,"title":"News"},"id":4}`, text: "[a story by News. Telegram does not show bots what is in a story; a screenshot would do]"},
		{content: `"dice":{"emoji":"🎲","value":4}`, text: "[🎲 thrown: 4]"},
		{content: `"live_photo":{"file_id":"moving","photo":[{"file_id":"still"}]}`, file: "still"},
		{content: `"game":{"title":"Go"}`, unreadable: "a game"},
		{content: `"hologram":{}`, unreadable: channel.UnknownKind},
		{content: `"pinned_message":{"text":"x"}`},
		{content: fromBot + `"document":{"file_id":"d","file_name":"costs.xlsx"}}`, text: "this one", quote: "[file costs.xlsx]"},
		{content: fromBot + `"photo":[{"file_id":"chart"}]}`, text: "this one", quote: "[file photo.jpg]", file: "chart"},
	} {
		got, file := hear(t, tc.content), ""
		for _, attachment := range got.Attachments {
			file += attachment.Ref
		}
		if got.Text != tc.text || got.Quote != tc.quote || got.Unreadable != tc.unreadable || file != tc.file {
			t.Errorf("%s gave %+v", tc.content, got)
		}
	}
}

// aiogram's types are generated from the Bot API's documentation.
func TestEveryKindOfContentInAiogramIsReadOrListed(t *testing.T) {
	if testing.Short() {
		t.Skip("needs aiogram, which `make tools` installs")
	}
	const script = `
import json, sys
from aiogram.enums import ContentType
from aiogram.types import Message, RichMessage
RichMessage.model_validate_json(sys.argv[1])
print(json.dumps([kind.value for kind in ContentType if kind.value in Message.model_fields]))`
	out, err := exec.CommandContext(t.Context(), "../../../.tools/clients-python/bin/python", "-c", script, richSample).CombinedOutput()
	var kinds []string
	if err != nil || json.Unmarshal(out, &kinds) != nil || !slices.Contains(kinds, "text") {
		t.Fatalf("%v: %s", err, out)
	}
	known := slices.Clone(noticeKinds)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[message]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		known = append(known, name)
	}
	for _, kind := range kinds {
		if !slices.Contains(known, kind) && unreadableKinds[kind] == "" {
			t.Errorf("%s is neither read, nor in unreadableKinds, nor in noticeKinds", kind)
		}
	}
}
