// Package document gets the text out of PDF, Office and OpenDocument files.
package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ledongthuc/pdf"

	"talaria/shared/base/isolate"
)

const (
	// maxText is where extraction stops, and maxPart bounds one unpacked part of an archive.
	maxText = 8 << 20
	maxPart = 64 << 20
)

// ErrNotDocument means that the data is in none of these formats.
var ErrNotDocument = errors.New("not a PDF or Office file")

const (
	pdfStart       = "%PDF-"
	zipStart       = "PK\x03\x04"
	oldOfficeStart = "\xd0\xcf\x11\xe0"
)

// Text goes by the content, not by a name.
func Text(ctx context.Context, data []byte) (string, error) {
	switch trimmed := bytes.TrimLeft(data, "\ufeff \r\n"); {
	case bytes.HasPrefix(trimmed, []byte(pdfStart)):
		data = trimmed
	case bytes.HasPrefix(data, []byte(oldOfficeStart)):
		return "", errors.New("this is an old or password-protected Office file; save it as .docx, .xlsx or .pptx with no password")
	case !bytes.HasPrefix(data, []byte(zipStart)):
		return "", ErrNotDocument
	}
	text, err := Task().Run(ctx, "", data)
	if err != nil && err.Error() == ErrNotDocument.Error() {
		err = ErrNotDocument
	}
	return string(text), err
}

// Task is the part of Text that parses.
func Task() isolate.Task {
	return isolate.Task{Name: "document", Limit: 45 * time.Second, Do: parse}
}

func parse(ctx context.Context, _ string, data []byte) (_ []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // That is how the PDF reader reports damage.
			err = fmt.Errorf("the document is damaged: %v", cause)
		}
	}()
	var text string
	if bytes.HasPrefix(data, []byte(pdfStart)) {
		text, err = pdfText(ctx, data)
	} else {
		var archive *zip.Reader
		if archive, err = zip.NewReader(bytes.NewReader(data), int64(len(data))); err != nil {
			return nil, fmt.Errorf("the document is damaged: %w", err)
		}
		text, err = officeText(archive)
	}
	if len(text) > maxText {
		text = text[:maxText] + "\n[The rest of the document is left out.]"
	}
	return bytes.ToValidUTF8([]byte(text), nil), err
}

func pdfText(ctx context.Context, data []byte) (string, error) {
	reader, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", fmt.Errorf("the PDF is damaged or needs a password: %w", err)
	}
	var text strings.Builder
	found := false
	const maxPages = 5000
	for number := 1; number <= min(reader.NumPage(), maxPages) && text.Len() <= maxText && ctx.Err() == nil; number++ {
		page := pageText(reader.Page(number).Content().Text)
		found = found || page != ""
		fmt.Fprintf(&text, "[Page %d]\n%s\n", number, page)
	}
	if !found && ctx.Err() == nil {
		return "", errors.New("the PDF holds no text; it may be a scan")
	}
	return text.String(), ctx.Err()
}

// pageText infers lines and spaces from where the letters stand, since a PDF need not hold either.
func pageText(letters []pdf.Text) string {
	var text strings.Builder
	var last pdf.Text
	for _, letter := range letters {
		if letter.S == "\n" {
			continue
		}
		size := max(math.Abs(letter.FontSize), 1)
		switch gap := letter.X - last.X - last.W; {
		case math.Abs(letter.Y-last.Y) > size/2:
			text.WriteByte('\n')
		case letter.S != " " && last.S != " " && (last.W > 0 && gap > size/6 || gap > size*1.1):
			text.WriteByte(' ')
		}
		text.WriteString(letter.S)
		last = letter
	}
	return strings.TrimSpace(text.String())
}
