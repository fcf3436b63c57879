package document

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strconv"
	"strings"
)

type richText struct {
	Plain string `xml:"t"`
	Runs  []struct {
		Text     string `xml:"t"`
		Position struct {
			Value string `xml:"val,attr"`
		} `xml:"rPr>vertAlign"`
	} `xml:"r"`
}

func (r richText) String() string {
	text := r.Plain
	for _, run := range r.Runs {
		text += scripted(scriptMark(run.Position.Value), run.Text)
	}
	return text
}

type cell struct {
	Place   string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   int      `xml:"s,attr"`
	Value   string   `xml:"v"`
	Formula string   `xml:"f"`
	Inline  richText `xml:"is"`
}

type (
	row struct {
		Cells []cell `xml:"c"`
	}
	numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	styleSheet struct {
		Formats []numberFormat `xml:"numFmts>numFmt"`
		Styles  []numberFormat `xml:"cellXfs>xf"`
	}
	properties struct {
		Date1904 bool `xml:"date1904,attr"`
	}
)

type workbook struct {
	shared []string
	// formats has the number format of each style.
	formats  map[int]string
	from1904 bool
}

// workbookText gives each row a line, with tabs between its cells.
func workbookText(archive *zip.Reader) (string, error) {
	book := workbook{formats: map[int]string{}}
	for _, err := range []error{
		each(archive, "xl/sharedStrings.xml", "si", func(r richText) bool { book.shared = append(book.shared, r.String()); return true }),
		each(archive, "xl/styles.xml", "styleSheet", book.findFormats),
		each(archive, "xl/workbook.xml", "workbookPr", func(p properties) bool { book.from1904 = p.Date1904; return false }),
	} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	sheets, err := sections(archive, "xl/workbook.xml", "sheet")
	var text strings.Builder
	for i := 0; i < len(sheets) && err == nil && text.Len() <= maxText; i++ {
		fmt.Fprintf(&text, "[Sheet %s]\n", sheets[i].name)
		err = each(archive, sheets[i].part, "row", func(r row) bool {
			book.writeRow(&text, r)
			return text.Len() <= maxText
		})
		links, linksErr := linksOf(archive, sheets[i].part)
		text.WriteString(links)
		err = cmp.Or(err, linksErr)
	}
	return text.String(), err
}

func (w workbook) findFormats(sheet styleSheet) bool {
	custom := map[int]string{}
	for _, format := range sheet.Formats {
		custom[format.ID] = format.Code
	}
	for i, style := range sheet.Styles {
		w.formats[i] = cmp.Or(custom[style.ID], builtInFormat(style.ID))
	}
	return false
}

// linksOf lists the addresses behind a sheet's cells. Few sheets have any, and the others are not read again.
func linksOf(archive *zip.Reader, part string) (string, error) {
	var text strings.Builder
	addresses := targets(archive, part)
	if maps.DeleteFunc(addresses, func(_, target string) bool { return !strings.Contains(target, ":") }); len(addresses) == 0 {
		return "", nil
	}
	err := each(archive, part, "hyperlink", func(link node) bool {
		if address := addresses[link.attr("id")]; address != "" {
			fmt.Fprintf(&text, "[Link in %s] %s\n", link.attr("ref"), address)
		}
		return text.Len() <= maxText
	})
	return text.String(), err
}

func (w workbook) writeRow(text *strings.Builder, r row) {
	const maxColumns = 16384
	at := 1
	for i, c := range r.Cells {
		column := 0
		for _, letter := range strings.TrimRight(c.Place, "0123456789") {
			column = min(column*26+int(letter-'A')+1, maxColumns)
		}
		for column = max(column, i+1); at < column; at++ {
			text.WriteByte('\t')
		}
		if text.Len() <= maxText {
			text.WriteString(strings.Join(strings.Fields(w.show(c)), " "))
		}
	}
	text.WriteByte('\n')
}

func (w workbook) show(c cell) string {
	number, err := strconv.ParseFloat(c.Value, 64)
	switch {
	case c.Type == "inlineStr":
		return c.Inline.String()
	case c.Value == "" && c.Formula != "" && c.Type != "str": // A library writes formulas without working them out.
		return "=" + c.Formula
	case err != nil, c.Type == "str":
		return c.Value
	case c.Type == "s" && number >= 0 && number < float64(len(w.shared)):
		return w.shared[int(number)]
	case c.Type == "b":
		return strconv.FormatBool(number != 0)
	default:
		return formatNumber(number, w.formats[c.Style], w.from1904)
	}
}
