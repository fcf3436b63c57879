package toolscenarios

import (
	"fmt"
	"strings"
	"testing"

	"talaria/shared/base/messaging"
	"talaria/shared/state/conversation"
)

func TestVoiceFollowsTheTextInTheModesThatAskForIt(t *testing.T) {
	service := newStandIn(t, "Authorization: ", map[string]string{
		"POST /v1/audio/speech": "ID3 speech", "POST /v1/audio/transcriptions": `{"text":"**hello**"}`,
	})
	w := newWorld(t, fmt.Sprintf("tts: {openai: {base_url: %s/v1}}\nstt: {openai: {base_url: %[1]s/v1}}", service.URL), nil)
	w.Chat.Attachments = map[string][]byte{"note": []byte("OggS")}
	spoken := func(byVoice bool) bool {
		input := w.Input(conversation.OwnerPerson, "hi")
		if byVoice {
			input.Attachments = []messaging.Attachment{{Ref: "note", Voice: true}}
		}
		w.Send(input)
		w.Settle()
		messages := w.Chat.Messages()
		file := messages[len(messages)-1].File
		return file != nil && file.Voice && string(file.Data) == "ID3 speech" && strings.HasPrefix(messages[len(messages)-2].Piece.Plain, "Result")
	}
	for _, tc := range []struct {
		command     string
		text, voice bool
	}{{"/voice status", false, false}, {"/voice", false, true}, {"/voice TTS", true, true}, {"/voice off", false, false}} {
		w.Ask(tc.command)
		w.Restart()
		if text, voice := spoken(false), spoken(true); text != tc.text || voice != tc.voice {
			t.Errorf("after %s, speech followed text: %t, and a voice note: %t", tc.command, text, voice)
		}
	}
	lacks(t, service.log, "**hello")
	contains(t, newWorld(t, "tts: {provider: elevenlabs}", nil).Ask("/voice on"), "ELEVENLABS_API_KEY")
}
