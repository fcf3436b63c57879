package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/html/charset"

	"talaria/shared/base/guard"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// extract reads http://news.test/a/b through a fake dialler, for which inner.test is private.
func extract(t *testing.T, handler http.HandlerFunc) (page, tool.Result) {
	t.Helper()
	server := serve(t, handler)
	dialer := guard.Dialer{
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(map[string]string{"news.test": "203.0.113.7", "inner.test": "10.0.0.7"}[host])}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", server.Listener.Addr().String())
		},
	}
	keep := func(_ context.Context, _, text string) (string, error) { return fmt.Sprint("kept-", len(text)), nil }
	result, err := Extract{Client: dialer.Client(), Keep: keep}.Tool().Run(t.Context(), tool.Call{Arguments: []byte(`{"urls":"http://news.test/a/b"}`)})
	var out struct{ Results []page }
	if err != nil || json.Unmarshal([]byte(result.Text), &out) != nil {
		t.Fatalf("web_extract = %q, %v", result.Text, err)
	}
	return out.Results[0], result
}

func encode(name, text string) string {
	encoding, _ := charset.Lookup(name)
	encoded, _ := encoding.NewEncoder().String(text)
	return encoded
}

const onePagePDF = "BT /F1 12 Tf 72 720 Td (Quarterly) Tj ET"

func pdf() string {
	text, table := "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(onePagePDF), onePagePDF), "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
	} {
		table += fmt.Sprintf("%010d 00000 n \n", len(text))
		text += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", text, table, len(text))
}

func TestExtractGivesReadableText(t *testing.T) {
	const russian = "Сегодня в городе открылась новая библиотека, и жители пришли посмотреть на неё вместе с детьми."
	story := strings.Repeat("<p>The council met on Tuesday, and after a long debate it voted to repair the old bridge before the winter comes, at a cost that nobody would name.</p>", 12)
	for _, tc := range []struct{ name, contentType, body, want, unwanted string }{
		{
			"structure", "text/html", `<nav>Menu</nav><script>x()</script><h2>Hi</h2><p>A <b>bold </b><a href="../c">link</a></p><ol><li>one<ul><li>two</ul></ol>` +
				"<table><tr><th>a<th>b<tr><td>1|2<td>3</table><pre>if x:\n  y</pre>",
			"## Hi\n\nA **bold** [link](http://news.test/c)\n\n1. one\n   - two\n\n| a | b |\n| --- | --- |\n| 1\\|2 | 3 |\n\n```\nif x:\n  y\n```", "Menu",
		},
		{"an article loses its sidebar", "text/html", `<div class=sidebar>Buy shoes</div><article>` + story + `</article>`, "old bridge", "shoes"},
		{"charset in the header", "text/html; charset=Shift_JIS", encode("shift_jis", "<p>東京の天気"), "東京の天気", ""},
		{"charset late in the page", "text/html", "<!--" + strings.Repeat(" ", 2000) + "--><meta charset=gbk>" + encode("gbk", "<p>北京"), "北京", ""},
		{"charset not stated", "text/html", encode("windows-1251", "<p>"+russian), russian, ""},
		{"Latin-1 not stated", "text/html", encode("latin1", "<p>Un café à Noël"), "Un café à Noël", ""},
		{"charset misstated", "text/html; charset=iso-8859-1", "<p>café", "café", ""},
		{"UTF-16", "text/html", encode("utf-16le", "\uFEFF<p>café"), "café", "<p>"},
		{
			"RSS", "text/html", encode("latin1", `<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><title>N</title><item><title>Café & co</title>`+
				`<link>/1</link><pubDate>Mon</pubDate><description><![CDATA[<p>Opens <b>now</b></p>]]></description></item></channel></rss>`),
			"## Café & co\nhttp://news.test/1\nMon\nOpens now", "",
		},
		{
			"Atom", "application/atom+xml", `<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>T</title><link rel="self" href="/s"/><link href="/2"/>` +
				`<content type="xhtml"><div>Body</div></content></entry></feed>`, "## T\nhttp://news.test/2\nBody", "",
		},
		{
			"a podcast", "application/rss+xml", `<rss><channel><item><title>One</title><enclosure url="/1.mp3?a=1&amp;b=2" type="audio/mpeg"/></item></channel></rss>`,
			"## One\nEnclosure (audio/mpeg): http://news.test/1.mp3?a=1&b=2", "",
		},
		{
			"a podcast in Atom", "application/atom+xml", `<feed><entry><title>One</title><link rel="enclosure" href="/1.ogg" type="audio/ogg"/></entry></feed>`,
			"Enclosure (audio/ogg): http://news.test/1.ogg", "",
		},
		{"JSON", "application/json", "\uFEFF{ \"n\": 12345678901234567890 }", `{"n":12345678901234567890}`, ""},
		{"PDF under any type", "application/octet-stream", pdf(), "Quarterly", ""},
		{"plain text", "text/plain", "a  <b> c", "a  <b> c", ""},
		{"long text", "text/plain", strings.Repeat("é", 20_000), "id kept-40000, offset 15000", ""},
		{"an image", "text/html", "\x89PNG\r\n\x1a\n", "vision_analyze", ""},
		{"only scripts", "text/html", "<script>app()</script>", "browser_navigate", ""},
		{"too large", "text/plain", strings.Repeat("x", 21<<20), "limit of 20 MB", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, result := extract(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tc.contentType)
				fmt.Fprint(w, tc.body)
			})
			if text := got.Content + got.Error; !strings.Contains(text, tc.want) || tc.unwanted != "" && strings.Contains(text, tc.unwanted) {
				t.Errorf("got %.400q, want %q and not %q", text, tc.want, tc.unwanted)
			}
			if got.Content != "" && result.Taint != "news.test" {
				t.Errorf("taint = %q, want the host", result.Taint)
			}
		})
	}
}

func TestExtractFollowsNoRedirectToAPrivateAddress(t *testing.T) {
	got, result := extract(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "news.test" {
			t.Errorf("%s was asked", r.Host)
		}
		http.Redirect(w, r, "http://inner.test/", http.StatusFound)
	})
	if !result.Failed || !strings.Contains(got.Error, "not public") {
		t.Errorf("got %+v, want a refusal", got)
	}
}

func search(t *testing.T, backend string, env config.Env, history ...conversation.Entry) (tool.Result, error) {
	t.Helper()
	free := func(context.Context, conversation.Scene, service.Charge) (func(bool), error) {
		return func(bool) {}, nil
	}
	return Search{backend, env, &http.Client{}, free}.Tool().Run(t.Context(), tool.Call{Arguments: []byte(`{"query":"a&b","limit":1}`), History: history})
}

func TestEachSearchServiceGivesTheSameResult(t *testing.T) {
	const want = `{"success":true,"data":{"web":[{"title":"T","url":"https://a.test/?x=1","description":"A & B","position":1}]}}`
	const hit = `{"title":"T","url":"https://a.test/?x=1",`
	for _, tc := range []struct{ key, address, header, value, request, answer string }{
		{
			"BRAVE_SEARCH_API_KEY", "BRAVE_SEARCH_BASE_URL", "X-Subscription-Token", "k", "GET /res/v1/web/search?count=1&q=a%26b ",
			`{"web":{"results":[` + hit + `"description":"<strong>A</strong> &amp; B"}]}}`,
		},
		{"TAVILY_API_KEY", "TAVILY_BASE_URL", "Authorization", "Bearer k", `POST /search {"max_results":1,"query":"a\u0026b"}`, `{"results":[` + hit + `"content":"A & B"}]}`},
		{
			"EXA_API_KEY", "EXA_BASE_URL", "X-Api-Key", "k", `POST /search {"contents":{"text":{"maxCharacters":600}},"numResults":1,"query":"a\u0026b"}`,
			`{"results":[` + hit + `"text":"A & B"}]}`,
		},
		{"FIRECRAWL_API_KEY", "FIRECRAWL_API_URL", "Authorization", "Bearer k", `POST /v2/search {"limit":1,"query":"a\u0026b"}`, `{"data":{"web":[` + hit + `"description":"A & B"}]}}`},
		{"", "SEARXNG_URL", "Authorization", "", "GET /search?format=json&q=a%26b ", `{"results":[` + hit + `"content":"A & B"},{"url":"https://b.test"}]}`},
		{
			"", "DUCKDUCKGO_BASE_URL", "Authorization", "", "GET /html/?q=a%26b ",
			`<div class="result result--ad"><a class=result__a href=/ad>Ad</a></div><div class=result>` +
				`<a class=result__a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fx%3D1&amp;rut=9">T</a><a class=result__snippet><b>A</b> &amp; B</a></div>`,
		},
	} {
		t.Run(tc.address, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if got := fmt.Sprintf("%s %s %s", r.Method, r.URL, body); got != tc.request || r.Header.Get(tc.header) != tc.value {
					t.Errorf("request %q with %q, want %q with %q", got, r.Header.Get(tc.header), tc.request, tc.value)
				}
				fmt.Fprint(w, tc.answer)
			})
			if got, err := search(t, "", config.Env{tc.key: "k", tc.address: server.URL + "/"}); got.Text != want || got.Taint == "" || err != nil {
				t.Errorf("got %+v, %v, want %s, tainted", got, err, want)
			}
		})
	}
}

func TestSearchSaysWhyItFailed(t *testing.T) {
	answering := func(status int, body string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}).URL
	}
	many := make([]conversation.Entry, maxTurnSearches)
	for i := range many {
		many[i].Tool = searchName
	}
	for _, tc := range []struct {
		backend string
		env     config.Env
		history []conversation.Entry
		want    string
	}{
		{"", config.Env{"DUCKDUCKGO_BASE_URL": answering(202, `<div class=anomaly-modal>`)}, nil, "DuckDuckGo blocked"},
		{"", config.Env{"DUCKDUCKGO_BASE_URL": answering(403, "")}, nil, "DuckDuckGo blocked"},
		{"", config.Env{"TAVILY_API_KEY": "k", "TAVILY_BASE_URL": answering(401, "bad key")}, nil, "bad key; check TAVILY_API_KEY"},
		{"exa", nil, nil, "EXA_API_KEY is not set"},
		{"exa", nil, many, "50 times"},
	} {
		if _, err := search(t, tc.backend, tc.env, tc.history...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("search with %v = %v, want %q", tc.env, err, tc.want)
		}
	}
}
