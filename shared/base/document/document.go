// Package document gets the text out of PDF, Office, OpenDocument, EPUB and RTF files.
package document

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"talaria/shared/base/isolate"
)

const (
	// maxText is where extraction stops, and maxPart bounds one unpacked part of an archive.
	maxText = 8 << 20
	maxPart = 64 << 20

	zipStart = "PK\x03\x04"
	rtfStart = `{\rtf`
)

// ErrNotDocument means that the data is in none of these formats.
var ErrNotDocument = errors.New("not a PDF or Office file")

// Reader reads documents.
type Reader struct {
	// Cache is a folder for the compiled PDF engine, which no command of a model's may write to.
	// With none, each PDF takes seconds more.
	Cache string
}

// Document is what a file holds.
type Document struct {
	Text string
	// Scans are JPEG pictures of the first few PDF pages that hold no text.
	Scans [][]byte
}

// Read goes by the content, not by a name. Pages, such as "3" or "3-7", chooses some of a PDF's.
func (r Reader) Read(ctx context.Context, data []byte, pages string) (Document, error) {
	if trimmed := bytes.TrimLeft(data, "\ufeff \t\r\n\x00"); bytes.HasPrefix(trimmed, []byte("%PDF-")) {
		return r.readPDF(ctx, trimmed, pages)
	}
	if !bytes.HasPrefix(data, []byte(zipStart)) && !bytes.HasPrefix(data, []byte(rtfStart)) {
		if err := Unreadable(data); err != nil {
			return Document{}, err
		}
		return Document{}, ErrNotDocument
	}
	text, err := Task().Run(ctx, "", data)
	if err != nil && err.Error() == ErrNotDocument.Error() {
		err = ErrNotDocument
	}
	return Document{Text: string(text)}, err
}

// Task is the part of Read that parses all but PDFs.
func Task() isolate.Task {
	return isolate.Task{Name: "document", Limit: 45 * time.Second, Do: func(_ context.Context, _ string, data []byte) ([]byte, error) {
		text, err := parse(data)
		if len(text) > maxText {
			text = text[:maxText] + "\n[The rest of the document is left out.]"
		}
		return bytes.ToValidUTF8([]byte(text), nil), err
	}}
}

func parse(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte(rtfStart)) {
		return rtfText(data), nil
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", fmt.Errorf("the document is damaged: %w", err)
	}
	switch {
	case has(archive, "word/document.xml"):
		return wordText(archive)
	case has(archive, "xl/workbook.xml"):
		return workbookText(archive)
	case has(archive, "ppt/presentation.xml"):
		return slidesText(archive)
	case has(archive, "content.xml"):
		return prose(archive, "content.xml")
	case has(archive, "META-INF/container.xml"):
		return bookText(archive)
	case has(archive, "xl/workbook.bin"):
		return "", unreadable("a binary Excel workbook (.xlsb)", "a copy saved as .xlsx", "Python's pyxlsb")
	case has(archive, "Index/Document.iwa"):
		return "", errors.New("this is an Apple Pages, Numbers or Keynote file, which cannot be read here; ask for it exported as PDF or in an Office format")
	default:
		return "", ErrNotDocument
	}
}

func has(archive *zip.Reader, name string) bool {
	_, err := fs.Stat(archive, name)
	return err == nil
}
