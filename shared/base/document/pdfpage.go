package document

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
)

const (
	// A scan may carry this much text, such as a page number or the scanner's stamp.
	stampBytes = 80
	scanPixels = 1600
)

type pdfPage struct {
	engine pdfium.Pdfium
	page   requests.Page
}

// describe gives a page's text and what is written over it. If it is a scan, its picture is added to the document's.
func (p pdfPage) describe(number int, into *Document) (lines []string) {
	text, err := p.text()
	if err != nil {
		return []string{"[This page is damaged.]"}
	}
	if text != "" {
		lines = append(lines, text)
	}
	lines = append(lines, p.annotations()...)
	if len(text) > stampBytes || !p.isPictured(text == "") {
		return lines
	}
	if len(into.Scans) == maxScans {
		return append(lines, fmt.Sprintf(`[This page is a picture. read_file shows it with pages "%d-".]`, number))
	}
	scan, err := p.draw()
	if err != nil {
		return append(lines, "[This page is a picture that could not be drawn.]")
	}
	into.Scans = append(into.Scans, scan)
	return append(lines, ScanNote(len(into.Scans)-1))
}

// ScanNote stands in a document's text for one of its Scans.
func ScanNote(index int) string {
	return fmt.Sprintf("[This page is a picture: attached image %d.]", index+1)
}

// text goes letter by letter, since the calls that give a whole page lose all that lies beyond U+FFFF.
func (p pdfPage) text() (string, error) {
	loaded, err := p.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.page})
	if err != nil {
		return "", err
	}
	defer func() { _, _ = p.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) }()
	count, err := p.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", err
	}
	letters := make([]rune, count.Count)
	for i := range letters {
		letter, err := p.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: loaded.TextPage, Index: i})
		if err != nil {
			return "", err
		}
		letters[i] = rune(letter.Unicode)
	}
	p.orderArabic(loaded.TextPage, letters)
	var units []uint16
	for _, r := range letters {
		// Among the control characters is PDFium's mark for a hyphen that splits a word over two lines.
		switch {
		case utf16.IsSurrogate(r):
			units = append(units, uint16(r))
		case r == '\n', r == '\t', !unicode.IsControl(r) && r != 0xfffe:
			units = utf16.AppendRune(units, r)
		}
	}
	return strings.TrimSpace(string(utf16.Decode(units))), nil
}

// orderArabic turns round the words that PDFium gives from left to right, as it does those whose letters a browser has labelled one by one.
func (p pdfPage) orderArabic(text references.FPDF_TEXTPAGE, letters []rune) {
	inWord := func(r rune) bool {
		return r >= 0x600 && unicode.IsMark(r) || unicode.Is(unicode.Arabic, r) && unicode.IsLetter(r)
	}
	var end int
	for start := 0; start < len(letters); start = end + 1 {
		for end = start; end < len(letters) && inWord(letters[end]); {
			end++
		}
		if end-start < 2 {
			continue
		}
		first, err := p.engine.FPDFText_GetCharBox(&requests.FPDFText_GetCharBox{TextPage: text, Index: start})
		last, lastErr := p.engine.FPDFText_GetCharBox(&requests.FPDFText_GetCharBox{TextPage: text, Index: end - 1})
		if err == nil && lastErr == nil && last.Left-first.Left > math.Abs(last.Bottom-first.Bottom)/2 {
			slices.Reverse(letters[start:end])
		}
	}
}

// annotations lists form values, comments and the addresses of links. One that is damaged is left out.
func (p pdfPage) annotations() (lines []string) {
	count, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.page})
	if err != nil {
		return nil
	}
	hasForm := false
	for i := range count.Count {
		got, err := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.page, Index: i})
		if err != nil {
			continue
		}
		kind, err := p.engine.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: got.Annotation})
		switch {
		case err != nil, kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_POPUP:
		case kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_WIDGET:
			hasForm = true
		case kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_LINK:
			lines = appendNote(lines, "Link", p.address(got.Annotation))
		default:
			if contents, err := p.engine.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: got.Annotation, Key: "Contents"}); err == nil {
				lines = appendNote(lines, "Comment", contents.Value)
			}
		}
		_, _ = p.engine.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: got.Annotation})
	}
	if !hasForm {
		return lines
	}
	form, err := p.engine.GetForm(&requests.GetForm{Page: p.page})
	if err != nil {
		return append(lines, "[This page's form could not be read.]")
	}
	for _, field := range form.Fields {
		if field.Type != enums.FPDF_FORMFIELD_TYPE_PUSHBUTTON {
			lines = appendNote(lines, "Field "+cmp.Or(field.ToolTip, field.Name), cmp.Or(valueOf(field), "(empty)"))
		}
	}
	return lines
}

func appendNote(lines []string, label, text string) []string {
	text = strings.Join(strings.Fields(text), " ")
	if line := "[" + label + "] " + text; text != "" && (len(lines) == 0 || lines[len(lines)-1] != line) {
		return append(lines, line)
	}
	return lines
}

func valueOf(field responses.FormField) string {
	switch {
	case field.Type == enums.FPDF_FORMFIELD_TYPE_CHECKBOX && field.IsChecked != nil && *field.IsChecked:
		return "ticked"
	case field.Type == enums.FPDF_FORMFIELD_TYPE_CHECKBOX:
		return "not ticked"
	case field.Value != nil:
		return *field.Value
	default:
		return strings.Join(field.Values, ", ")
	}
}

// address is empty for a link within the document.
func (p pdfPage) address(annotation references.FPDF_ANNOTATION) string {
	link, err := p.engine.FPDFAnnot_GetLink(&requests.FPDFAnnot_GetLink{Annotation: annotation})
	if err != nil {
		return ""
	}
	action, err := p.engine.FPDFLink_GetAction(&requests.FPDFLink_GetAction{Link: link.Link})
	if err != nil || action.Action == nil {
		return ""
	}
	uri, err := p.engine.FPDFAction_GetURIPath(&requests.FPDFAction_GetURIPath{Document: p.page.ByIndex.Document, Action: *action.Action})
	if err != nil || uri.URIPath == nil {
		return ""
	}
	return *uri.URIPath
}

// isPictured reports whether the page holds an image or, if it has no text, anything at all: letters may be drawn as outlines.
func (p pdfPage) isPictured(wordless bool) bool {
	count, err := p.engine.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.page})
	if err != nil || wordless {
		return err == nil && count.Count > 0
	}
	for i := range count.Count {
		object, err := p.engine.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.page, Index: i})
		if err != nil {
			continue
		}
		kind, err := p.engine.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err == nil && slices.Contains([]enums.FPDF_PAGEOBJ{enums.FPDF_PAGEOBJ_IMAGE, enums.FPDF_PAGEOBJ_FORM}, kind.Type) {
			return true
		}
	}
	return false
}

func (p pdfPage) draw() ([]byte, error) {
	drawn, err := p.engine.RenderPageInPixels(&requests.RenderPageInPixels{Page: p.page, Width: scanPixels, Height: scanPixels, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT})
	if err != nil {
		return nil, err
	}
	defer drawn.Cleanup()
	picture, ok := drawn.Result.RenderedImage.(*image.RGBA)
	if !ok {
		return nil, fmt.Errorf("the page was drawn as %T", drawn.Result.RenderedImage)
	}
	// JPEG would show what is transparent as black.
	for i := 0; i < len(picture.Pix); i += 4 {
		pixel := picture.Pix[i : i+4]
		for c := range 3 {
			pixel[c] = byte((int(pixel[c])*int(pixel[3]) + 255*(255-int(pixel[3]))) / 255)
		}
	}
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: 80})
	return encoded.Bytes(), err
}
