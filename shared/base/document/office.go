package document

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

func officeText(archive *zip.Reader) (string, error) {
	has := func(name string) bool { _, err := fs.Stat(archive, name); return err == nil }
	switch {
	case has("word/document.xml"):
		return wordText(archive)
	case has("xl/workbook.xml"):
		return workbookText(archive)
	case has("ppt/presentation.xml"):
		return slidesText(archive)
	case has("content.xml"):
		return prose(archive, "content.xml", "body")
	default:
		return "", ErrNotDocument
	}
}

// walk calls visit with each token of a part, until it returns false.
func walk(archive *zip.Reader, part string, visit func(*xml.Decoder, xml.Token) (bool, error)) error {
	file, err := archive.Open(part)
	if err != nil {
		return fmt.Errorf("the document is damaged: %w", err)
	}
	defer file.Close()
	decoder := xml.NewDecoder(io.LimitReader(file, maxPart))
	for more := true; more && err == nil; {
		var token xml.Token
		if token, err = decoder.Token(); err == nil {
			more, err = visit(decoder, token)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is damaged or over %d MB: %w", part, maxPart>>20, err)
	}
	return nil
}

// each decodes every element of a name in a part.
func each[T any](archive *zip.Reader, part, name string, visit func(T) bool) error {
	return walk(archive, part, func(decoder *xml.Decoder, token xml.Token) (bool, error) {
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != name {
			return true, nil
		}
		var element T
		err := decoder.DecodeElement(&element, &start)
		return err == nil && visit(element), err
	})
}

// prose gathers the text inside elements of a name: a paragraph to a line, and a table's row to a line.
func prose(archive *zip.Reader, part, holder string) (string, error) {
	var text strings.Builder
	open := map[string]int{}
	err := walk(archive, part, func(_ *xml.Decoder, token xml.Token) (bool, error) {
		switch token := token.(type) {
		case xml.StartElement:
			open[token.Name.Local]++
		case xml.CharData:
			if open[holder] > 0 && open["Fallback"] == 0 {
				text.Write(token)
			}
		case xml.EndElement:
			open[token.Name.Local]--
			text.WriteString(separator(token.Name.Local, open))
		}
		return text.Len() <= maxText, nil
	})
	return strings.NewReplacer(" \t\n", "\n", " \t", "\t").Replace(text.String()), err
}

func separator(closed string, open map[string]int) string {
	switch closed {
	case "p", "h", "br", "line-break":
		if open["tc"]+open["table-cell"] > 0 {
			return " "
		}
		return "\n"
	case "tr", "table-row":
		return "\n"
	case "tab", "tc", "table-cell":
		if open["tabs"]+open["tabLst"] == 0 {
			return "\t"
		}
	case "s":
		return " "
	}
	return ""
}

// wordText gives the body, and then what stands around it on the page.
func wordText(archive *zip.Reader) (string, error) {
	text, err := prose(archive, "word/document.xml", "t")
	if err != nil {
		return text, err
	}
	around, err := asides(archive, "word/document.xml", "header", "footer", "footnotes", "endnotes", "comments")
	return text + around, err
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
		if aside, err = prose(archive, related[i].Target, "t"); strings.TrimSpace(aside) != "" {
			fmt.Fprintf(&text, "[%s]\n%s\n", strings.TrimSuffix(path.Base(related[i].Type), "Slide"), strings.TrimSpace(aside))
		}
	}
	return text.String(), err
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// relationships lists what a part refers to, with targets as names in the archive.
func relationships(archive *zip.Reader, part string) (found []relationship, err error) {
	dir := path.Dir(part)
	err = each(archive, dir+"/_rels/"+path.Base(part)+".rels", "Relationship", func(r relationship) bool {
		if absolute, ok := strings.CutPrefix(r.Target, "/"); ok {
			r.Target = absolute
		} else {
			r.Target = path.Join(dir, r.Target)
		}
		found = append(found, r)
		return true
	})
	return found, err
}

type section struct{ name, part string }

// sections lists sheets or slides in the order in which they are shown.
func sections(archive *zip.Reader, index, element string) ([]section, error) {
	related, err := relationships(archive, index)
	if err != nil {
		return nil, err
	}
	parts := map[string]string{}
	for _, r := range related {
		parts[r.ID] = r.Target
	}
	const maxSections = 1000
	var found []section
	err = each(archive, index, element, func(e struct {
		Name  string     `xml:"name,attr"`
		Other []xml.Attr `xml:",any,attr"`
	},
	) bool {
		for _, attr := range e.Other {
			if part := parts[attr.Value]; attr.Name.Local == "id" && attr.Name.Space != "" && part != "" {
				found = append(found, section{e.Name, part})
				delete(parts, attr.Value)
			}
		}
		return len(found) < maxSections
	})
	return found, err
}

func slidesText(archive *zip.Reader) (string, error) {
	slides, err := sections(archive, "ppt/presentation.xml", "sldId")
	var text strings.Builder
	for i := 0; i < len(slides) && err == nil && text.Len() <= maxText; i++ {
		var slide string
		slide, err = prose(archive, slides[i].part, "t")
		notes, notesErr := asides(archive, slides[i].part, "notesSlide")
		err = cmp.Or(err, notesErr)
		fmt.Fprintf(&text, "[Slide %d]\n%s%s", i+1, slide, notes)
	}
	return text.String(), err
}
