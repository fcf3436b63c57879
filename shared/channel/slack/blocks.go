package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// element is any part of Block Kit: a block, a text object, or a piece of rich text.
type element struct {
	// literal is set where Slack gives a string in place of an object.
	literal string
	elementFields
}

type elementFields struct {
	Type      string       `json:"type"`
	Title     *element     `json:"title"`
	Text      *element     `json:"text"`
	Fields    []*element   `json:"fields"`
	Elements  []*element   `json:"elements"`
	Rows      [][]*element `json:"rows"`
	Accessory *element     `json:"accessory"`
	URL       string       `json:"url"`
	Alt       string       `json:"alt_text"`
	Name      string       `json:"name"`
	User      string       `json:"user_id"`
	Channel   string       `json:"channel_id"`
	// Value is a number in a table's cell, and a string in a button.
	Value json.RawMessage `json:"value"`
}

// UnmarshalJSON takes what it can, since a new kind of block must not lose the message.
func (e *element) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.literal) != nil {
		_ = json.Unmarshal(data, &e.elementFields)
	}
	return nil
}

func (e *element) words() string {
	if e == nil {
		return ""
	}
	text := e.literal + e.Text.words()
	switch e.Type {
	case "mrkdwn":
		return readable(text)
	case "emoji":
		return ":" + e.Name + ":"
	case "user":
		return "@" + e.User
	case "channel":
		return "#" + e.Channel
	case "raw_number":
		return cmp.Or(text, string(e.Value))
	case "rich_text_section", "rich_text_preformatted", "rich_text_quote":
		return joinWords(e.Elements, "")
	}
	if text != "" && e.URL != "" && text != e.URL {
		text += " (" + e.URL + ")"
	}
	lines := []string{e.Title.words(), cmp.Or(text, e.URL, e.Alt), joinWords(e.Fields, "\n"), joinWords(e.Elements, "\n"), e.Accessory.words()}
	for _, row := range e.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(cell.words()), " ")
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	return joinFilled("\n", lines...)
}

func joinWords(elements []*element, gap string) string {
	words := make([]string, len(elements))
	for i, e := range elements {
		words[i] = e.words()
	}
	return joinFilled(gap, words...)
}

func joinFilled(gap string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), gap)
}

// withBlocks adds to a text what only its blocks say. Slack makes the text of a person's message from its rich text.
func withBlocks(text string, blocks []*element, byPerson bool) string {
	for _, b := range blocks {
		if words := b.words(); !strings.Contains(text, words) && (text == "" || !byPerson || b.Type != "rich_text") {
			text = joinFilled("\n", text, words)
		}
	}
	return text
}

// attachment is a pasted table, a forwarded message, a link's preview or an app's card.
type attachment struct {
	Shared  bool       `json:"is_share"`
	Message bool       `json:"is_msg_unfurl"`
	Source  string     `json:"from_url"`
	Author  string     `json:"author_name"`
	Pretext string     `json:"pretext"`
	Title   string     `json:"title"`
	Link    string     `json:"title_link"`
	Text    string     `json:"text"`
	Footer  string     `json:"footer"`
	Summary string     `json:"fallback"`
	Blocks  []*element `json:"blocks"`
	Fields  []struct {
		Title *element `json:"title"`
		Value *element `json:"value"`
	} `json:"fields"`
	Quoted []struct {
		Message struct {
			Blocks []*element `json:"blocks"`
		} `json:"message"`
	} `json:"message_blocks"`
	Inner []attachment `json:"attachments"`
	Files []file       `json:"files"`
}

func (a attachment) forwarded() bool { return a.Shared || a.Message }

// pasted means that the sender put it there, as opposed to its holding someone else's words.
func (a attachment) pasted() bool {
	return !a.forwarded() && a.Pretext+a.Title+a.Text == "" && len(a.Fields) == 0 && len(a.Blocks) > 0 &&
		!slices.ContainsFunc(a.Blocks, func(b *element) bool { return b == nil || len(b.Rows) == 0 })
}

// words is empty for the preview of a link, which is in the message already.
func (a attachment) words() string {
	if a.Source != "" && !a.forwarded() {
		return ""
	}
	lines := []string{a.Pretext, joinFilled(" ", a.Title, a.Link), a.Text}
	for _, field := range a.Fields {
		lines = append(lines, joinFilled(": ", field.Title.words(), field.Value.words()))
	}
	text := withBlocks(readable(joinFilled("\n", lines...)), a.Blocks, a.forwarded())
	for _, quoted := range a.Quoted {
		text = withBlocks(text, quoted.Message.Blocks, true)
	}
	for _, inner := range a.Inner {
		text = joinFilled("\n", text, inner.words())
	}
	if a.forwarded() {
		return strings.TrimSpace("[" + joinFilled(" from ", "forwarded", a.Author) + "] " + text)
	}
	return joinFilled("\n", cmp.Or(text, readable(a.Summary)), readable(a.Footer))
}
