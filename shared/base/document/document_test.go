package document_test

import (
	"errors"
	"os"
	"testing"

	"talaria/shared/base/document"
)

// The samples were written by python-docx, openpyxl, python-pptx and ReportLab.
func TestTextOfEachFormat(t *testing.T) {
	for name, want := range map[string]string{
		"sample.docx": "Café report\na\tb\n",
		"sample.xlsx": "[Sheet Costs]\nCafé\t\t2.5\t2026-03-01\ttrue\n[Sheet Empty]\n",
		"sample.pptx": "[Slide 1]\nCafé\n[Slide 2]\nTwo\n",
		"extras.docx": "Body\n[header]\nDraft\n[comments]\nCheck this\n",
		"extras.xlsx": "[Sheet Sheet]\n2\t=A1*2\t09:05:00\t30:15:00\t2024-03-01 14:30:00\n",
		"extras.pptx": "[Slide 1]\nTitle\n[notes]\nSay this\n",
		"sample.pdf":  "[Page 1]\nCafé report 42\nSecond line\n[Page 2]\nEnd\n",
	} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := textOf(t, data); err != nil || got != want {
			t.Errorf("%s gave %q (%v), want %q", name, got, err, want)
		}
		if got, err := textOf(t, data[:len(data)/2]); err == nil || errors.Is(err, document.ErrNotDocument) {
			t.Errorf("half of %s gave %q (%v), want it called damaged", name, got, err)
		}
	}
	if _, err := textOf(t, []byte("plain")); !errors.Is(err, document.ErrNotDocument) {
		t.Errorf("plain text gave %v", err)
	}
}
