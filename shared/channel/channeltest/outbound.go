package channeltest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/state/conversation"
)

func (w *World) chat() messaging.Address { return w.Hear(Event{ID: 99, Text: "hi"}).From }

func checkFiles(w *World) {
	if fetcher, ok := w.Sender.(channel.Fetcher); ok {
		in := w.Hear(Event{ID: 1, Text: "keep this", File: true})
		if len(in.Attachments) != 1 || in.Attachments[0].Voice {
			w.T.Fatalf("stored %+v", in)
		}
		if data, err := fetcher.Fetch(w.T.Context(), in.From, in.Attachments[0]); err != nil || string(data) != FileData {
			w.T.Errorf("Fetch = %q, %v", data, err)
		}
		in.Attachments[0].Size = 1 << 40
		if _, err := fetcher.Fetch(w.T.Context(), in.From, in.Attachments[0]); err == nil {
			w.T.Error("a huge file was fetched")
		}
	}
	if w.Sender.Traits().Files {
		file := &channel.File{Name: "a \"list\"\n.txt", MediaType: "text/plain", Data: []byte(FileData)}
		if _, post := w.Send(channel.Outgoing{To: w.chat(), Kind: messaging.Answer, File: file, Key: "file"}); string(post.File) != FileData {
			w.T.Errorf("the chat shows %+v", post)
		}
	}
}

func checkButtons(w *World) {
	if !w.Sender.Traits().Buttons {
		return // The outbox numbers the choices in words.
	}
	for _, count := range []int{2, 7} {
		message, want := w.Message(w.Hear(Event{ID: count, Text: "hi"}).From, strings.Repeat("Which? ", count)), []string{}
		for i := range count {
			want = append(want, "/answer "+strings.Repeat("x", 56-i))
			message.Buttons = append(message.Buttons, messaging.Button{Label: strings.Repeat("A long label ", 9), Command: want[i]})
		}
		if _, post := w.Send(message); !slices.Equal(post.Commands, want) {
			w.T.Errorf("the buttons are %q, want %q", post.Commands, want)
		}
	}
	if in := w.Hear(Event{ID: 20, Pressed: true, Group: w.Groups, Text: "/answer a1 2"}); in.Kind != conversation.Command || in.Text != "/answer a1 2" {
		w.T.Errorf("a press was stored as %+v", in)
	}
	w.Ignore(Event{ID: 21, Pressed: true, Account: w.Stranger, Text: "/answer a1 2"})
}

func checkEdits(w *World) {
	to, traits := w.chat(), w.Sender.Traits()
	first := w.Message(to, "so far")
	id, _ := w.Send(first)
	if traits.EditEvery > 0 {
		edit := w.Message(to, "all of it")
		edit.Replace = id
		w.Send(edit)
		if _, post := w.Send(edit); len(w.Posts()) != 1 || !strings.Contains(post.Markup, "all of it") {
			w.T.Errorf("after two edits the chat shows %+v", w.Posts())
		}
	}
	if traits.Idempotent || w.Keyed {
		to.Message, to.Extra = "", nil
		before, twice := len(w.Posts()), w.Message(to, "once")
		w.Send(twice)
		if w.Send(twice); len(w.Posts()) != before+1 {
			w.T.Errorf("after one key twice the chat shows %+v", w.Posts())
		}
	}
	repeat := w.Message(to, "again")
	repeat.Repeat = true
	if _, post := w.Send(repeat); !traits.Idempotent && !strings.Contains(post.Markup, channel.RepeatMark) {
		w.T.Errorf("a repeat is not marked: %+v", post)
	}
}

func checkRefusals(w *World) {
	message := w.Message(w.chat(), "hello")
	w.RateLimit()
	_, err := w.Sender.Send(w.T.Context(), message)
	if limit, ok := errors.AsType[*channel.RateLimitError](err); !ok || limit.Wait < time.Second {
		w.T.Errorf("a rate limit gave %v", err)
	}
	w.Outage()
	if _, err = w.Sender.Send(w.T.Context(), message); !errors.Is(err, channel.ErrUnavailable) && !errors.Is(err, channel.ErrNotSent) {
		w.T.Fatalf("an outage gave %v", err)
	}
	if slices.ContainsFunc(w.Config.Secrets(), func(secret string) bool { return len(secret) >= 10 && strings.Contains(err.Error(), secret) }) {
		w.T.Errorf("the error holds a secret: %v", err)
	}
	if posts := w.Posts(); len(posts) > 0 {
		w.T.Errorf("the adapter tried again by itself: %+v", posts)
	}
}

func checkMarkup(w *World) {
	long := min(w.Limit, 20_000)
	parts := []string{
		"Ж", strings.Repeat("Ж", long/9), "🦊", " ", "\n", "\n\n", "*", "**", "_", "~~", "`", "\n```\n", "<", "&", "\n> ", "\n- ", "\n1. ", "\n# ",
		"[", "](https://example.com/a?b&c|d)", "![", "\\", "\t", "<b>", "<!here>", "\xff", "\n\n|Ж|b|\n|-|-|\n|c|Ж|\n\n", "\n```Ж Ж\n",
	}
	texts := []string{strings.Repeat("🦊", long+1), strings.Repeat("<", long) + "Ж", "```\n" + strings.Repeat("Ж", long+900) + "\n```"}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A seeded test.
	for range 100 {
		var markdown strings.Builder
		for range random.IntN(200) {
			markdown.WriteString(parts[random.IntN(len(parts))])
		}
		texts = append(texts, markdown.String())
	}
	for _, markdown := range texts {
		got := w.shown(markdown)
		if strings.Count(got, "Ж") < strings.Count(markdown, "Ж") || strings.Count(got, "🦊") < strings.Count(markdown, "🦊") {
			w.T.Fatalf("%.300q lost words: %.300q", markdown, got)
		}
	}
	to := w.chat()
	for i, piece := range w.Sender.Split(texts[0] + "\n\n" + texts[1]) {
		w.Send(channel.Outgoing{To: to, Kind: messaging.Answer, Piece: piece, Repeat: true, Key: strings.Repeat("k", i+1)})
	}
}

// shown checks that each piece fits and is valid, and joins what a reader would see.
func (w *World) shown(markdown string) string {
	var all strings.Builder
	for _, piece := range w.Sender.Split(markdown) {
		text, err := piece.Markup, error(nil)
		if w.Visible != nil {
			text, err = w.Visible(piece.Markup)
		}
		if size := w.Length(channel.RepeatMark + "\n" + piece.Markup); err != nil || size > w.Limit || !utf8.ValidString(piece.Markup) {
			w.T.Fatalf("the piece %.2000q has size %d: %v", piece.Markup, size, err)
		}
		all.WriteString(text)
	}
	return all.String()
}
