package web

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"talaria/shared/base/document"
	"talaria/shared/base/isolate"
	"talaria/shared/tool/service"
)

func TestMain(m *testing.M) {
	isolate.Serve(os.Args, PageTask(), document.PDFTask())
	m.Run()
}

func TestAPageThatMultipliesItselfIsRefused(t *testing.T) {
	repeat := strings.Repeat
	for body, want := range map[string]string{
		"<base href=http://a/" + repeat("a", 1_000_000) + "/>" + repeat("<a href=b>c</a>", 50_000): isolate.ErrTooComplex.Error(),
		"<rss>" + repeat("<a>", 4000) + repeat("x", 4_000_000) + repeat("</a>", 4000) + "</rss>":   isolate.ErrTooComplex.Error(),
		repeat("<div>", 1_000_000): "exceeds 512",
	} {
		got, _ := extract(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			_, _ = io.WriteString(w, body)
		})
		if !strings.Contains(got.Error, want) {
			t.Errorf("%.20q gave the error %q", body, got.Error)
		}
	}
}

func TestAnArticleAtTheSizeLimitIsRead(t *testing.T) {
	const paragraph = `<div class="row"><p>A sentence, with <a href="/wiki/Link" title="A link">a link</a> and enough other words to count as prose.</p></div>`
	body := "<html><title>Long</title>" + strings.Repeat(paragraph, maxMarkup/len(paragraph)-1)
	got, err := convertApart(t.Context(), service.Response{URL: &url.URL{}, ContentType: "text/html", Body: []byte(body)})
	if err != nil || got.Title != "Long" || !strings.HasSuffix(got.Content, "prose.") {
		t.Errorf("got %q, %.50q, %v", got.Title, got.Content, err)
	}
}
