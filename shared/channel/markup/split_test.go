package markup_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"talaria/shared/channel"
	"talaria/shared/channel/markup"
	"talaria/shared/channel/telegram/telegramtest"
)

func htmlFormat(limit int) markup.Format {
	return markup.Format{Dialect: markup.HTML{}, Limit: limit, Length: markup.UTF16}
}

// shown checks that each piece fits and is valid, and joins what a reader would see.
func shown(t *testing.T, format markup.Format, markdown string) string {
	t.Helper()
	var all strings.Builder
	for _, piece := range format.Split(markdown) {
		text, err := telegramtest.ParseHTML(piece.Markup)
		size := format.Length(channel.RepeatMark+"\n") + max(format.Length(piece.Markup), format.Length(piece.Plain))
		if err != nil || size > format.Limit || strings.TrimSpace(text) == "" {
			t.Fatalf("%q gave the piece %q of size %d: %v", markdown, piece.Markup, size, err)
		}
		all.WriteString(text)
	}
	return all.String()
}

func TestConversion(t *testing.T) {
	for markdown, want := range map[string]string{
		"my_file_v2.txt, 3 < 5 & 2*4, **bold**, an open *": "my_file_v2.txt, 3 &lt; 5 &amp; 2*4, <b>bold</b>, an open *",
		"2*4 + 3*5, 2**3 + 4**2, 5~10 or 20~30":            "2*4 + 3*5, 2**3 + 4**2, 5~10 or 20~30",
		"__init__.py in src/*.go and lib/*.go":             "__init__.py in src/*.go and lib/*.go",
		"| A | B | C |\n|-|-|-|\n| 1 | 2 | 3 |":            "<b>A</b>: 1\n<b>B</b>: 2\n<b>C</b>: 3",
		"# T\n\n- *a*\n  1. `<b>`\n- ~~c~~":                "<b>T</b>\n\n• <i>a</i>\n  1. <code>&lt;b&gt;</code>\n• <s>c</s>",
		"[a](https://example.com/?a&b) [b](file.txt)":      `<a href="https://example.com/?a&amp;b">a</a> b (file.txt)`,
		"```go\na < b\n```":                                `<pre><code class="language-go">a &lt; b</code></pre>`,
		"> a\n> > b":                                       "<blockquote>a\n\nb</blockquote>",
		"<div>\n[note]: kept":                              "&lt;div&gt;\n[note]: kept",
		"**注意事项：**请带雨伞。见**“附录”**一节，~~旧：~~新":           "<b>注意事项：</b>请带雨伞。见<b>“附录”</b>一节，<s>旧：</s>新",
		"**Note:**bring one, 三 * 四":                   "<b>Note:</b>bring one, 三 * 四",
		"| A |\n|-|\n| 1<br>2 <BR/> `<br>` |\n\n<br>": "<b>A</b>: 1\n2\n<code>&lt;br&gt;</code>\n\n&lt;br&gt;",
		"#": "#",
	} {
		if got := htmlFormat(4096).Split(markdown); len(got) != 1 || got[0].Markup != want {
			t.Errorf("Split(%q) = %q, want %q", markdown, got, want)
		}
	}
}

func TestLongRepliesRejoin(t *testing.T) {
	line := strings.Repeat("x", 5000)
	for _, text := range []string{strings.Repeat("🦊", 2100), strings.Repeat("<", 4000), strings.Repeat("Some words. ", 900) + "End"} {
		if got := shown(t, htmlFormat(4096), text); got != text {
			t.Errorf("%.20q… rejoined to %d bytes, want %d", text, len(got), len(text))
		}
	}
	if got := shown(t, htmlFormat(4096), "```\n"+line+"\n```"); got != line {
		t.Errorf("the code rejoined to %d bytes", len(got))
	}
}

func TestFencesAreClosedAndReopened(t *testing.T) {
	line, joined := strings.Repeat("x", 5000), ""
	for _, piece := range (markup.Format{Dialect: markup.Markdown{}, Limit: 2000, Length: markup.Runes}).Split("```go\n" + line + "\n```") {
		code, opened := strings.CutPrefix(piece.Markup, "```go\n")
		code, closed := strings.CutSuffix(code, "\n```")
		if !opened || !closed || markup.Runes(piece.Markup) > 2000 {
			t.Errorf("piece = %q", piece.Markup)
		}
		joined += code
	}
	if joined != line {
		t.Errorf("the code rejoined to %d bytes", len(joined))
	}
}

func TestNoCutFallsInsideAnEmoji(t *testing.T) {
	const family = "👨‍👩‍👧"
	for _, piece := range htmlFormat(165).Split(strings.Repeat(family, 100)) {
		if strings.ReplaceAll(piece.Plain, family, "") != "" {
			t.Errorf("piece = %q", piece.Plain)
		}
	}
}

func TestAnyMarkdownFitsAndKeepsItsWords(t *testing.T) {
	parts := []string{
		"Ж", "ЖЖЖ", "🦊", " ", "\n", "\n\n", "*", "**", "_", "~~", "`", "\n```\n", "<", "&", "\n> ", "\n- ", "\n1. ", "\n# ",
		"[", "](https://example.com/a)", "![", "\\", "\t", "<b>", "\xff", "\n\n|Ж|b|\n|-|-|\n|c|Ж|d|Ж|\n\n", "\n```Ж Ж\n",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		var markdown string
		for range random.IntN(200) {
			markdown += parts[random.IntN(len(parts))]
		}
		got := shown(t, htmlFormat(160+random.IntN(200)), markdown)
		if strings.Count(got, "Ж") < strings.Count(markdown, "Ж") || strings.Count(got, "🦊") < strings.Count(markdown, "🦊") {
			t.Fatalf("%q lost words: %q", markdown, got)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("**a** [b](https://example.com)\n```\nc")
	f.Fuzz(func(t *testing.T, markdown string) { shown(t, htmlFormat(160), markdown) })
}
