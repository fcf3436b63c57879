package sandboxscenarios

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/telegram"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
)

func (w *world) with(text string, attachments ...messaging.Attachment) conversation.Input {
	input := w.Input("owner", text)
	input.Attachments = attachments
	return input
}

// slowSecond takes 6 s to download the attachment "2".
type slowSecond struct{ *agenttest.Platform }

func (s slowSecond) Fetch(_ context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if attachment.Ref == "2" {
		time.Sleep(6 * time.Second)
	}
	var photo bytes.Buffer
	err := png.Encode(&photo, image.NewGray(image.Rect(0, 0, int(attachment.Ref[0]-'0'), 1)))
	return photo.Bytes(), err
}

func TestAnAlbumIsOneTurnInOrderAndALatePartIsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, agenttest.Setup{})
		w.Agent().Attachments.Senders = func(string) (channel.Sender, error) { return slowSecond{w.Chat}, nil }
		send := func(number int, caption string) {
			part := w.with(caption, messaging.Attachment{Ref: fmt.Sprint(number), MediaType: "image/png"})
			part.Bundle = "album"
			w.Send(part)
		}
		send(1, "")
		go func() {
			time.Sleep(time.Second)
			send(2, "which is cheapest?")
			time.Sleep(time.Second)
			send(3, "")
			time.Sleep(time.Minute)
			send(4, "")
		}()
		w.Pass(2 * time.Minute)
		var got []string
		for _, request := range w.Model.Requests() {
			widths := ""
			for _, photo := range request.Last().Images {
				size, _ := png.DecodeConfig(bytes.NewReader(photo.Data))
				widths += fmt.Sprint(size.Width)
			}
			got = append(got, fmt.Sprint(widths, " ", strings.Contains(request.Last().Text, "cheapest")))
		}
		w.want(fmt.Sprint(got), "[123 true 4 false]")
	})
}

func TestACutPasteIsOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, agenttest.Setup{})
		first := w.with(strings.Repeat("a", 4096))
		first.Continued = true
		time.AfterFunc(time.Second, func() { w.Send(w.with(strings.Repeat("b", 1904))) })
		w.deliver(first)
		if requests := w.Model.Requests(); len(requests) != 1 || !strings.HasSuffix(requests[0].Last().Text, first.Text+"\n"+strings.Repeat("b", 1904)) {
			t.Errorf("the paste made %d turns", len(requests))
		}
	})
}

func TestAVoiceNoteIsHeardOrPromptlyExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, agenttest.Setup{YAML: "stt: {provider: groq}"}) // It has no key.
		w.Chat.Attachments = map[string][]byte{"note": []byte("say:heard"), "hangs": nil}
		voice := func(ref string) string { return w.deliver(w.with("", messaging.Attachment{Ref: ref, Voice: true})) }
		w.want(voice("note"), "voice note", "not Done")
		w.Agent().Attachments.Transcribe = func(ctx context.Context, _ conversation.Scene, file channel.File) (string, error) {
			if file.Data == nil {
				<-ctx.Done()
			}
			return string(file.Data), ctx.Err()
		}
		w.want(voice("hangs"), "took over 45s")
		w.want(voice("note"), "Done. heard")
		w.want(w.deliver(w.with("keep this", messaging.Attachment{Ref: "note", Name: "../my song.mp3", MediaType: "audio/mpeg"})), "not heard")
		requests := w.Model.Requests()
		w.wantFile(regexp.MustCompile(`attachments/\w+/my_song.mp3`).FindString(requests[len(requests)-1].Last().Text), "say:heard")
	})
}

func TestAFileThatCannotBeHadIsExplained(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	w.Chat.Attachments = map[string][]byte{"fine": []byte("x")}
	w.deliver(w.with("both", messaging.Attachment{Ref: "fine", Name: "a.txt"}, messaging.Attachment{Ref: "gone", Name: "b.txt"}))
	w.want(w.Model.Requests()[0].Last().Text, "a.txt]", "could not take in `b.txt`")
	// This client has no address, so it cannot have tried a download.
	w.Agent().Attachments.Senders = func(string) (channel.Sender, error) { return &telegram.Client{}, nil }
	w.want(w.deliver(w.with("", messaging.Attachment{Name: "talk.ogg", Size: 25 << 20})), "over 20 MB", "not Done")
}

func TestMediaMarkersBecomeFiles(t *testing.T) {
	w := newWorld(t, agenttest.Setup{})
	for _, name := range []string{"a.csv", "my report.md", ".env"} {
		w.put(name, "content")
	}
	for reply, want := range map[string]string{
		"\nMEDIA:a.csv\nMEDIA: my report.md":       "a.csv;my report.md;Done.",
		"See MEDIA:~/a.csv. Bye":                   "a.csv;Done. See . Bye",
		"\nMEDIA:a.csv MEDIA:~/a.csv":              "a.csv;a.csv;Done.",
		"\n**MEDIA:a.csv**\n`MEDIA:a.csv`":         "a.csv;Done.",
		`It is MEDIA:"my report.md"`:               "my report.md;Done. It is",
		"\n```\nMEDIA:a.csv\n```\nSOCIAL MEDIA: x": "Done. \n```\nMEDIA:a.csv\n```\nSOCIAL MEDIA: x",
		"\nMEDIA:.env":                             "Done.\n\n⚠️ I could not send `.env`: it holds credentials.",
		"\nMEDIA:gone.txt":                         "Done.\n\n⚠️ I could not send `gone.txt`: gone.txt: file does not exist.",
	} {
		before, got := len(w.Chat.Messages()), ""
		text := strings.TrimSpace(w.Ask("say:" + reply))
		for _, message := range w.Chat.Messages()[before:] {
			if message.File != nil && string(message.File.Data) == "content" {
				got += message.File.Name + ";"
			}
		}
		if got += text; got != want {
			t.Errorf("%q gave %q, want %q", reply, got, want)
		}
	}
	w.want(w.AskAs("ada", "say:\nMEDIA:../owner/a.csv"), "outside the workspace")
}

func TestALargePhotoIsShrunkOnceBeforeItIsStored(t *testing.T) {
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, 6000, 30))); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, agenttest.Setup{})
	w.Chat.Attachments = map[string][]byte{"wide": wide.Bytes()}
	input := w.with("what is this?", messaging.Attachment{Ref: "wide", MediaType: "image/png"})
	w.Send(input)
	w.Settle()
	stored, err := w.Agent().Conversations.Load(t.Context(), input.Profile.Scope)
	if err != nil {
		t.Fatal(err)
	}
	seen, err := stored.Context(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if size, _, err := image.DecodeConfig(bytes.NewReader(seen.Entries[0].Message.Images[0].Data)); size.Width != 2000 {
		t.Errorf("the journal holds an image %d wide (%v), which every request would shrink again", size.Width, err)
	}
}
