package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/base/messaging"
)

// rich is any part of a rich message: a block, a span, a string, or a list of those.
type rich struct {
	literal string
	list    []*rich
	richFields
}

type richFields struct {
	Type       string    `json:"type"`
	Text       *rich     `json:"text"`
	Blocks     []*rich   `json:"blocks"`
	Items      []*rich   `json:"items"`
	Cells      [][]*rich `json:"cells"`
	Summary    *rich     `json:"summary"`
	Caption    *rich     `json:"caption"`
	Credit     *rich     `json:"credit"`
	Button     *rich     `json:"button"`
	Buttons    []*rich   `json:"buttons"`
	Label      string    `json:"label"`
	Checkbox   bool      `json:"has_checkbox"`
	Checked    bool      `json:"is_checked"`
	Size       int       `json:"size"`
	Columns    int       `json:"colspan"`
	Rows       int       `json:"rowspan"`
	Language   string    `json:"language"`
	URL        string    `json:"url"`
	Expression string    `json:"expression"`
	Emoji      string    `json:"alternative_text"`
	Location   *location `json:"location"`
	VoiceNote  *file     `json:"voice_note"`
	media
}

// UnmarshalJSON takes what it can, since a new kind of block must not lose the message.
func (r *rich) UnmarshalJSON(data []byte) error {
	var into any = &r.richFields
	switch data[0] {
	case '"':
		into = &r.literal
	case '[':
		into = &r.list
	}
	_ = json.Unmarshal(data, into)
	return nil
}

// markdown gives the words of any kind of block or span, and the marks of those that change their meaning.
func (r *rich) markdown() string {
	if r == nil {
		return ""
	}
	text := r.literal + joinRich(r.list, "") + r.Text.markdown() + r.Button.markdown() + r.Expression + r.Emoji
	switch r.Type {
	case "heading":
		text = strings.Repeat("#", min(max(r.Size, 1), 6)) + " " + text
	case "pre":
		text = "```" + r.Language + "\n" + text + "\n```"
	case "code":
		text = "`" + text + "`"
	case "strikethrough":
		text = "~~" + text + "~~"
	case "superscript":
		text = "^" + text
	case "subscript":
		text = "_" + text
	case "map":
		text = r.Location.words()
	}
	if r.URL != "" && r.URL != text {
		text += " (" + r.URL + ")"
	}
	parts := []string{r.Summary.markdown(), text, joinRich(r.Blocks, "\n\n"), r.items(), r.table(), joinRich(r.Buttons, "\n"), r.Caption.markdown(), r.Credit.markdown()}
	text = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	if strings.HasSuffix(r.Type, "quote") {
		text = "> " + strings.ReplaceAll(text, "\n", "\n> ")
	}
	return text
}

func joinRich(parts []*rich, gap string) string {
	var texts []string
	for _, part := range parts {
		if text := part.markdown(); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, gap)
}

func (r *rich) items() string {
	var lines []string
	for _, item := range r.Items {
		if item == nil {
			continue
		}
		label := cmp.Or(item.Label, "-")
		if item.Checkbox {
			label += " " + checkbox(item.Checked)
		}
		lines = append(lines, label+" "+strings.ReplaceAll(item.markdown(), "\n", "\n  "))
	}
	return strings.Join(lines, "\n")
}

func checkbox(checked bool) string {
	if checked {
		return "[x]"
	}
	return "[ ]"
}

// table leaves a place empty for each that a larger cell covers, so that values stay under their headings.
func (r *rich) table() string {
	const maxSpan = 20
	var lines []string
	coveredUntil := map[int]int{}
	for y, row := range r.Cells {
		var cells []string
		for _, cell := range row {
			for coveredUntil[len(cells)] > y {
				cells = append(cells, "")
			}
			cell = cmp.Or(cell, &rich{})
			text := strings.Join(strings.Fields(cell.markdown()), " ")
			for range min(max(cell.Columns, 1), maxSpan) {
				coveredUntil[len(cells)] = y + cell.Rows
				cells, text = append(cells, text), ""
			}
		}
		lines = append(lines, fmt.Sprintf("| %s |", strings.Join(cells, " | ")))
	}
	return strings.Join(lines, "\n")
}

func (r *rich) attachments() []messaging.Attachment {
	if r == nil {
		return nil
	}
	own := r.media
	own.Voice = r.VoiceNote
	found := own.attachment(false)
	for _, inner := range slices.Concat(r.Blocks, r.Items) {
		found = append(found, inner.attachments()...)
	}
	return found
}
