package htmltext_test

import (
	"net/url"
	"testing"

	"talaria/shared/base/htmltext"
)

func TestHTMLAsMarkdownAndAsPlainText(t *testing.T) {
	for _, tc := range []struct{ name, html, markdown, plain string }{
		{"nothing is escaped", "<p>a_b_c: 1 &lt; 2 * 3 &amp;lt;", "a_b_c: 1 < 2 * 3 &lt;", "a_b_c: 1 < 2 * 3 &lt;"},
		{"a link is resolved", `<a href="../c" title=t>x</a> <a href="javascript:y()">y</a>`, "[x](http://a.test/c) y", "x y"},
		{"only a described image stays", `a<img src=p.gif><img src=c.png alt=Cat>`, "a![Cat](http://a.test/b/c.png)", "a"},
		{"a power", "10<sup>6</sup>", "10^6", "10^6"},
		{"a break", "a<br>b<script>c()</script>", "a\nb", "a\nb"},
		{"a spanning cell", "<table><tr><td>a<td>b<td>c<tr><td colspan=2>d<td>e</table>", "| a | b | c |\n| --- | --- | --- |\n| d |  | e |", "a b c\nd e"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			root, _ := htmltext.Parse(tc.html)
			if got, err := htmltext.Markdown(root, &url.URL{Scheme: "http", Host: "a.test", Path: "/b/"}); got != tc.markdown || err != nil {
				t.Errorf("Markdown = %q, %v, want %q", got, err, tc.markdown)
			}
			if got, err := htmltext.Plain(tc.html); got != tc.plain || err != nil {
				t.Errorf("Plain = %q, %v, want %q", got, err, tc.plain)
			}
		})
	}
}
