package document

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (r richText) String() string { return r.Plain + strings.Join(r.Runs, "") }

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
	// dates holds the styles that show a number as a date, counted in days from epoch.
	dates map[int]bool
	epoch time.Time
	// times holds those that show it as a time of day or a duration.
	times map[int]bool
}

// workbookText gives each row a line, with tabs between its cells.
func workbookText(archive *zip.Reader) (string, error) {
	book := workbook{dates: map[int]bool{}, times: map[int]bool{}, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	for _, err := range []error{
		each(archive, "xl/sharedStrings.xml", "si", func(r richText) bool { book.shared = append(book.shared, r.String()); return true }),
		each(archive, "xl/styles.xml", "styleSheet", book.findDates),
		each(archive, "xl/workbook.xml", "workbookPr", func(p properties) bool {
			if p.Date1904 {
				book.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
			}
			return false
		}),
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
	}
	return text.String(), err
}

var formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\\.`)

func (w workbook) findDates(sheet styleSheet) bool {
	custom := map[int]string{}
	for _, format := range sheet.Formats {
		custom[format.ID] = strings.ToLower(formatLiteral.ReplaceAllString(format.Code, ""))
	}
	for i, style := range sheet.Styles {
		w.dates[i] = strings.ContainsAny(custom[style.ID], "dy") || style.ID >= 14 && style.ID <= 17 || style.ID == 22
		w.times[i] = strings.Contains(custom[style.ID], ":") || style.ID >= 18 && style.ID <= 21 || style.ID >= 45 && style.ID <= 47
	}
	return false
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
	case err != nil:
		return c.Value
	case c.Type == "s" && number >= 0 && number < float64(len(w.shared)):
		return w.shared[int(number)]
	case c.Type == "b":
		return strconv.FormatBool(number != 0)
	case w.dates[c.Style] && c.Type != "str":
		return strings.TrimSuffix(time.Unix(w.epoch.Unix()+int64(number*86400+0.5), 0).UTC().Format(time.DateTime), " 00:00:00")
	case w.times[c.Style] && c.Type != "str" && number >= 0:
		seconds := int64(number*86400 + 0.5)
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	default:
		return c.Value
	}
}
