package document

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// wordText gives the body, and then what stands around it on the page.
func wordText(archive *zip.Reader) (string, error) {
	text, err := prose(archive, "word/document.xml")
	if err != nil {
		return text, err
	}
	around, err := asides(archive, "word/document.xml", "header", "footer", "footnotes", "endnotes", "comments")
	return text + around, err
}

func slidesText(archive *zip.Reader) (string, error) {
	slides, err := sections(archive, "ppt/presentation.xml", "sldId")
	var text strings.Builder
	for i := 0; i < len(slides) && err == nil && text.Len() <= maxText; i++ {
		var slide string
		slide, err = prose(archive, slides[i].part)
		notes, notesErr := asides(archive, slides[i].part, "notesSlide")
		err = cmp.Or(err, notesErr)
		fmt.Fprintf(&text, "[Slide %d]\n%s%s", i+1, slide, notes)
	}
	return text.String(), err
}

// asides gives the text of a part's related parts of some kinds, each under its kind's name.
func asides(archive *zip.Reader, part string, kinds ...string) (string, error) {
	related, err := relationships(archive, part)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	const maxAsides = 20
	var text strings.Builder
	related = slices.DeleteFunc(related, func(r relationship) bool { return !slices.Contains(kinds, path.Base(r.Type)) })
	for i := 0; i < min(len(related), maxAsides) && err == nil && text.Len() <= maxText; i++ {
		var aside string
		if aside, err = prose(archive, related[i].Target); strings.TrimSpace(aside) != "" {
			fmt.Fprintf(&text, "[%s]\n%s\n", strings.TrimSuffix(path.Base(related[i].Type), "Slide"), strings.TrimSpace(aside))
		}
	}
	return text.String(), err
}

// proseReader reads one part of a Word, PowerPoint or OpenDocument file. The three name most things alike.
type proseReader struct {
	archive *zip.Reader
	targets map[string]string
	// open means OpenDocument, where text stands in any element, and scripts holds its raised and lowered styles.
	open    bool
	scripts map[string]string
	// field is the instruction of the Word field that is being read.
	field string
}

// prose gives a paragraph a line, and a table's row a line with tabs between its columns.
func prose(archive *zip.Reader, part string) (string, error) {
	r := proseReader{archive: archive, targets: targets(archive, part), open: part == "content.xml", scripts: map[string]string{}}
	var text strings.Builder
	err := walk(archive, part, func(decoder *xml.Decoder, token xml.Token) (bool, error) {
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "footnote", "endnote":
			if note := (&node{attrs: start.Attr}); note.attr("type") == "" {
				text.WriteString("[" + note.attr("id") + "] ")
			}
		case "p", "h", "tr", "table-row", "chart", "relIds", "style", "Fallback", "tracked-changes":
			n, err := readNode(decoder, start)
			if err != nil {
				return false, err
			}
			text.WriteString(r.text(n))
		}
		return text.Len() <= maxText, nil
	})
	return text.String(), err
}

func (r *proseReader) text(n *node) string {
	switch n.name {
	case "":
		if r.open {
			return n.data
		}
	case "t":
		return n.allText()
	case "p", "h":
		return r.inner(n) + "\n"
	case "tr", "table-row":
		return strings.TrimRight(r.inner(n), "\t") + "\n"
	case "tc", "table-cell", "covered-table-cell":
		return r.cell(n)
	case "trPr":
		return strings.Repeat("\t", count(n.find("gridBefore").attr("val"), 0))
	case "oMath":
		return formula(n)
	case "chart":
		return chartText(r.archive, r.targets[n.attr("id")])
	case "relIds":
		return diagramText(r.archive, r.targets[n.attr("dm")])
	case "style":
		r.scripts[n.attr("name")] = scriptMark(n.find("text-properties").attr("text-position"))
	case "Fallback", "pPr", "moveFrom", "tracked-changes":
	default:
		return r.inline(n)
	}
	return ""
}

var hyperlinkField = regexp.MustCompile(`^\s*HYPERLINK\s+"?([^"\s\\][^"\s]*)`)

func (r *proseReader) inline(n *node) string {
	switch n.name {
	case "br", "cr", "line-break":
		return "\n"
	case "tab":
		return "\t"
	case "s":
		return " "
	case "noBreakHyphen":
		return "-"
	case "footnoteReference", "endnoteReference":
		return "[" + n.attr("id") + "]"
	case "hyperlink", "a":
		return linked(r.inner(n), cmp.Or(n.attr("href"), r.targets[n.attr("id")]))
	case "fldSimple":
		return linked(r.inner(n), fieldAddress(n.attr("instr")))
	case "instrText":
		r.field += n.allText()
	case "fldChar":
		if n.attr("fldCharType") == "end" {
			defer func() { r.field = "" }()
			return linked("", fieldAddress(r.field))
		}
	case "r":
		return linked(r.inner(n), r.targets[n.find("rPr", "hlinkClick").attr("id")])
	}
	return r.inner(n)
}

// inner joins the text of a node's children. Neighbours that are raised or lowered alike share one mark.
func (r *proseReader) inner(n *node) string {
	var text, script strings.Builder
	mark := ""
	for _, child := range n.children {
		piece := r.text(child)
		if piece == "" {
			continue
		}
		format := child.find("rPr")
		if own := cmp.Or(scriptMark(cmp.Or(format.find("vertAlign").attr("val"), format.attr("baseline"))), r.scripts[child.attr("style-name")]); own != mark {
			text.WriteString(scripted(mark, script.String()))
			script.Reset()
			mark = own
		}
		script.WriteString(piece)
	}
	return text.String() + scripted(mark, script.String())
}

// cell is followed by a tab for each column that it covers, so that the next stands under its own heading.
func (r *proseReader) cell(n *node) string {
	text := strings.Join(strings.Fields(r.inner(n)), " ") + "\t"
	return strings.Repeat(text, count(n.attr("number-columns-repeated"), 1)) + strings.Repeat("\t", max(count(n.find("tcPr", "gridSpan").attr("val"), 1)-1, 0))
}

// count reads a number of columns.
func count(number string, otherwise int) int {
	const most = 1024
	if n, err := strconv.Atoi(number); err == nil && n >= 0 {
		return min(n, most)
	}
	return otherwise
}

// scriptMark takes a position as any of the formats writes it: a word, or a signed distance from the line.
func scriptMark(position string) string {
	switch {
	case strings.HasPrefix(position, "sub"), strings.HasPrefix(position, "-"):
		return "_"
	case strings.HasPrefix(position, "super"), position > "1" && position < ":":
		return "^"
	}
	return ""
}

// scripted writes raised or lowered text. An ordinal's ending or a footnote's number needs no mark.
func scripted(mark, text string) string {
	core := strings.TrimSpace(text)
	if mark == "" || core == "" || core[0] == '[' || slices.Contains([]string{"st", "nd", "rd", "th", "®", "™"}, core) {
		return text
	}
	return strings.Replace(text, core, mark+grouped(core), 1)
}

func fieldAddress(instruction string) string {
	if match := hyperlinkField.FindStringSubmatch(instruction); match != nil {
		return match[1]
	}
	return ""
}

// linked adds the address of a link that leaves the document.
func linked(text, address string) string {
	if !strings.Contains(address, ":") || strings.TrimSpace(text) == strings.TrimPrefix(address, "mailto:") {
		return text
	}
	return text + " (" + address + ")"
}
