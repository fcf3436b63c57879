package document_test

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"os"
	"slices"
	"strings"
	"testing"
)

// pdfOf makes a page of each content stream.
func pdfOf(pageFields string, contents ...string) []byte {
	objects, kids := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}, ""
	for _, content := range contents {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R/Resources<</Font<</F 3 0 R>>>>%s>>", len(objects)+2, pageFields),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids, len(contents))
	text, table := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(text))
		text += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(nil, "%s%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", text, table, len(objects)+1, len(text))
}

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The form was written by ReportLab, and pypdf encrypted the other two samples with AES-256.
func TestPDFsAsProgramsWriteThem(t *testing.T) {
	labelled := func(letter rune) string { return fmt.Sprintf("/Span<</ActualText<FEFF%04X>>> BDC (m) Tj EMC ", letter) }
	for _, tc := range []struct {
		name string
		data []byte
		want string
	}{
		{"a rotated page", pdfOf("/Rotate 90", "BT /F 12 Tf 0 1 -1 0 100 100 Tm (Turned on its side) Tj ET"), "Turned on its side\n"},
		{"words set apart by distance alone", pdfOf("", "BT /F 12 Tf 72 700 Td [(a) -300 (li) 10 (nk) -300 (10)] TJ ET"), "a link 10\n"},
		{"a word split over two lines", pdfOf("", "BT /F 12 Tf 72 700 Td (an exam-) Tj 0 -14 Td (ple of it) Tj ET"), "an example of it"},
		{"Arabic as a browser prints it", pdfOf("", "BT /F 12 Tf 72 700 Td "+labelled('م')+labelled('ق')+labelled('ر')+"ET"), "رقم"},
		{"a statement that opens with no password", sample(t, "statement.pdf"), "Balance 1,204.50"},
		{"one that needs a password", sample(t, "locked.pdf"), "needs a password"},
		{
			"a form", sample(t, "form.pdf"),
			"Booking\n[Link] https://example.com/terms\n[Comment] Ask for a view\n[Field Guest] Ada Lovelace\n[Field Breakfast] ticked\n[Field Room] Double\n",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, err := textOf(t, tc.data); !strings.Contains(got+fmt.Sprint(err), tc.want) {
				t.Errorf("got %q, %v, want %q", got, err, tc.want)
			}
		})
	}
}

func TestScannedPagesComeAsPicturesAFewAtATime(t *testing.T) {
	const scan = "q 600 0 0 400 0 400 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 00> EI Q BT /F 9 Tf 9 9 Td (Scanned) Tj ET"
	data := pdfOf("", append([]string{"BT /F 12 Tf 72 700 Td (Cover) Tj ET", ""}, slices.Repeat([]string{scan}, 5)...)...)
	read, err := reader.Read(t.Context(), data, "")
	if err != nil || len(read.Scans) != 4 || !strings.Contains(read.Text, "[Page 2]\n[Page 3]\nScanned\n[This page is a picture: attached image 1.]") || !strings.Contains(read.Text, `pages "7-"`) {
		t.Fatalf("got %d scans and %q, %v", len(read.Scans), read.Text, err)
	}
	picture, err := jpeg.Decode(bytes.NewReader(read.Scans[0]))
	if err != nil {
		t.Fatal(err)
	}
	top, _, _, _ := picture.At(600, 400).RGBA()
	bottom, _, _, _ := picture.At(600, 1200).RGBA()
	if top > 0x1000 || bottom < 0xf000 {
		t.Errorf("the page is %#x above and %#x below, want black on white", top, bottom)
	}
	if read, err = reader.Read(t.Context(), data, "7-"); err != nil || len(read.Scans) != 1 || !strings.HasPrefix(read.Text, "[Page 7]") {
		t.Errorf("the rest is %d scans and %q, %v", len(read.Scans), read.Text, err)
	}
	for pages, want := range map[string]string{"9": "has 7 pages", "last": "a range"} {
		if _, err := reader.Read(t.Context(), data, pages); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("pages %q gave %v, want %q", pages, err, want)
		}
	}
}

func TestTheEngineIsCompiledWithinTheWorkersMemory(t *testing.T) {
	t.Setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "512")
	cold := reader
	cold.Cache = t.TempDir()
	if read, err := cold.Read(t.Context(), sample(t, "sample.pdf"), "2"); err != nil || read.Text != "[Page 2]\nEnd\n" {
		t.Errorf("got %q, %v", read.Text, err)
	}
}
