package document_test

import (
	"fmt"
	"strings"
	"testing"
)

func related(id, target string) string {
	mode := ""
	if strings.Contains(target, ":") {
		mode = ` TargetMode="External"`
	}
	return fmt.Sprintf(`<Relationships><Relationship Id=%q Target=%q%s/></Relationships>`, id, target, mode)
}

func run(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func TestWordKeepsWhatFormattingMeans(t *testing.T) {
	raised := func(position, text string) string {
		return `<w:r><w:rPr><w:vertAlign w:val="` + position + `"/></w:rPr><w:t>` + text + `</w:t></w:r>`
	}
	cell := func(settings, text string) string {
		return "<w:tc><w:tcPr>" + settings + "</w:tcPr><w:p>" + run(text) + "</w:p></w:tc>"
	}
	field := func(kind string) string { return `<w:r><w:fldChar w:fldCharType="` + kind + `"/></w:r>` }
	for _, tc := range []struct{ name, body, want string }{
		{"a power", "<w:p>" + run("10") + raised("superscript", "6") + run(" cells") + "</w:p>", "10^6 cells\n"},
		{"a power in two runs", "<w:p>" + run("2") + raised("superscript", "n") + raised("superscript", "+1") + "</w:p>", "2^(n+1)\n"},
		{"an index and an ordinal", "<w:p>" + run("CO") + raised("subscript", "2") + run(" on the 1") + raised("superscript", "st") + "</w:p>", "CO_2 on the 1st\n"},
		{
			"an equation", "<w:p><m:oMath>" + run("x=") + "<m:f><m:num>" + run("-b+") + "<m:rad><m:deg/><m:e><m:sSup><m:e>" + run("b") + "</m:e><m:sup>" + run("2") +
				"</m:sup></m:sSup>" + run("-4ac") + "</m:e></m:rad></m:num><m:den>" + run("2a") + "</m:den></m:f></m:oMath></w:p>", "x=((-b+sqrt(b^2-4ac))/(2a))\n",
		},
		{
			"a sum", `<w:p><m:oMath><m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr><m:sub>` + run("i=1") + "</m:sub><m:sup>" + run("n") + "</m:sup><m:e>" + run("i") +
				"</m:e></m:nary></m:oMath></w:p>", "∑_(i=1)^n i\n",
		},
		{
			"cells that span and a row that starts late",
			"<w:tbl><w:tr>" + cell("", "Item") + cell("", "Count") + cell("", "Net") + cell("", "Tax") + "</w:tr><w:tr>" + cell(`<w:gridSpan w:val="2"/>`, "Total") + cell("", "80") + cell("", "16") +
				`</w:tr><w:tr><w:trPr><w:gridBefore w:val="3"/></w:trPr>` + cell("", "96") + "</w:tr></w:tbl>", "Item\tCount\tNet\tTax\nTotal\t\t80\t16\n\t\t\t96\n",
		},
		{"a link", `<w:p><w:hyperlink r:id="a">` + run("terms") + "</w:hyperlink></w:p>", "terms (https://example.com/t?a=1)\n"},
		{"a link within", `<w:p><w:hyperlink w:anchor="top">` + run("top") + "</w:hyperlink></w:p>", "top\n"},
		{
			"a link as a field", "<w:p>" + field("begin") + `<w:r><w:instrText> HYPERLINK "https://example.com/f" </w:instrText></w:r>` + field("separate") + run("here") + field("end") + "</w:p>",
			"here (https://example.com/f)\n",
		},
		{"tracked changes", "<w:p><w:del><w:r><w:delText>a</w:delText></w:r></w:del><w:moveFrom>" + run("b") + "</w:moveFrom><w:ins>" + run("c") + "</w:ins></w:p>", "c\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			data := zipped(t, "word/document.xml", "<w:document>"+tc.body+"</w:document>", "word/_rels/document.xml.rels", related("a", "https://example.com/t?a=1"))
			if got, err := textOf(t, data); got != tc.want || err != nil {
				t.Errorf("got %q, %v, want %q", got, err, tc.want)
			}
		})
	}
}

func TestOtherFormatsAreReadOrNamed(t *testing.T) {
	points := func(kind, first, third string) string {
		return fmt.Sprintf(`<c:%s><c:pt idx="0"><c:v>%s</c:v></c:pt><c:pt idx="2"><c:v>%s</c:v></c:pt></c:%[1]s>`, kind, first, third)
	}
	compound := func(stream string) []byte {
		return []byte("\xd0\xcf\x11\xe0" + strings.Join(strings.Split(stream, ""), "\x00") + "\x00")
	}
	for _, tc := range []struct {
		name string
		data []byte
		want string
	}{
		{"a chart on a slide", zipped(t,
			"ppt/presentation.xml", `<p><sldId r:id="s"/></p>`, "ppt/_rels/presentation.xml.rels", related("s", "slides/1.xml"),
			"ppt/slides/1.xml", `<sld><a:graphicData><c:chart r:id="c"/></a:graphicData></sld>`, "ppt/slides/_rels/1.xml.rels", related("c", "../charts/1.xml"),
			"ppt/charts/1.xml", "<c:chartSpace><c:title><a:t>Sales</a:t></c:title><c:ser><c:tx><c:v>Tea</c:v></c:tx>"+points("cat", "May", "July")+points("val", "4", "7.5")+"</c:ser></c:chartSpace>",
		), "[Slide 1]\n[Chart] Sales\nTea: May = 4; July = 7.5\n"},
		{"formatted cells", zipped(t,
			"xl/workbook.xml", `<w><sheet name="S" r:id="s"/></w>`, "xl/_rels/workbook.xml.rels", related("s", "1.xml"),
			"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/><numFmt numFmtId="165" formatCode="mmm"/></numFmts>`+
				`<cellXfs><xf numFmtId="164"/><xf numFmtId="9"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
			"xl/1.xml", `<s><row><c s="0"><v>2134</v></c><c s="1"><v>0.15</v></c><c s="2"><v>46082</v></c></row><hyperlink ref="A1" r:id="l"/></s>`,
			"xl/_rels/1.xml.rels", related("l", "https://example.com"),
		), "[Sheet S]\n02134\t15%\tMar\n[Link in A1] https://example.com\n"},
		{"OpenDocument", zipped(t, "content.xml", `<d><style:style style:name="T"><style:text-properties style:text-position="super 58%"/></style:style><office:body>`+
			`<text:p>10<text:span text:style-name="T">6</text:span> <text:a xlink:href="https://example.com">x</text:a></text:p><table:table-row>`+
			`<table:table-cell table:number-columns-repeated="2"><text:p>1</text:p></table:table-cell><table:covered-table-cell/>`+
			`<table:table-cell><text:p>2</text:p></table:table-cell><table:table-cell table:number-columns-repeated="999"/></table:table-row></office:body></d>`,
		), "10^6 x (https://example.com)\n1\t1\t\t2\n"},
		{"EPUB", zipped(t,
			"META-INF/container.xml", `<c><rootfile full-path="b/p.opf"/></c>`,
			"b/p.opf", `<package><metadata><dc:title>Tides</dc:title></metadata><item id="z" href="z.xhtml"/><item id="a" href="a%201.xhtml"/><itemref idref="a"/><itemref idref="z"/></package>`,
			"b/z.xhtml", "<p>Ebb</p>", "b/a 1.xhtml", "<html><head><title/></head><body><h1>Flood</h1></body></html>",
		), "[title] Tides\n\n# Flood\n\nEbb\n"},
		{
			"RTF", []byte(`{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset204 Times;}}{\*\generator X;}Caf\'e9 {\b 10}{\super 6}\par` + "\r\n" +
				`{\f1 \'c4\'e0} \u8364? \u-10178?\u-8822?\{a\}\cell b\cell\row}`), "Café 10^6\nДа € 🦊{a}\tb\n",
		},
		{"an old workbook", compound("Workbook"), "(.xls), which cannot be read here; convert it in the terminal with Python's xlrd"},
		{"an old document", compound("WordDocument"), "(.doc)"},
		{"a password", compound("EncryptedPackage"), "has a password"},
		{"an iPhone's photo", []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00"), "HEIC photo"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, err := textOf(t, tc.data); err == nil && got != tc.want || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %q, %v, want %q", got, err, tc.want)
			}
		})
	}
}
