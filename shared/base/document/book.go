package document

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"

	"talaria/shared/base/charset"
	"talaria/shared/base/htmltext"
)

// bookText gives an EPUB's title, authors and chapters in reading order.
func bookText(archive *zip.Reader) (string, error) {
	if has(archive, "META-INF/rights.xml") && has(archive, "META-INF/encryption.xml") || has(archive, "META-INF/license.lcpl") || has(archive, "META-INF/sinf.xml") {
		return "", errors.New("this EPUB is locked by its seller (DRM), so only the seller's app can read it")
	}
	var index string
	var book node
	if err := each(archive, "META-INF/container.xml", "rootfile", func(root node) bool { index = root.attr("full-path"); return false }); err != nil {
		return "", err
	}
	if err := each(archive, index, "package", func(n node) bool { book = n; return false }); err != nil {
		return "", err
	}
	var text strings.Builder
	for _, label := range []string{"title", "creator"} {
		for _, value := range book.find("metadata").all(label) {
			fmt.Fprintf(&text, "[%s] %s\n", label, strings.TrimSpace(value.allText()))
		}
	}
	parts := map[string]string{}
	for _, item := range book.all("item") {
		if address, err := url.Parse(item.attr("href")); err == nil {
			parts[item.attr("id")] = path.Join(path.Dir(index), address.Path)
		}
	}
	for _, entry := range book.all("itemref") {
		chapter, err := chapterText(archive, parts[entry.attr("idref")])
		if err != nil {
			chapter = "[A chapter is missing or damaged.]"
		}
		if text.WriteString("\n" + chapter + "\n"); text.Len() > maxText {
			break
		}
	}
	return text.String(), nil
}

// In XHTML any element may close itself. An HTML parser would take all that follows for the content of these.
var selfClosed = regexp.MustCompile(`<(title|script|style|a)\b([^<>]*)/>`)

func chapterText(archive *zip.Reader, part string) (string, error) {
	file, err := archive.Open(part)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPart))
	if err != nil {
		return "", err
	}
	root, err := htmltext.Parse(selfClosed.ReplaceAllString(charset.Decode(data, ""), "<$1$2></$1>"))
	if err != nil {
		return "", err
	}
	return htmltext.Markdown(root, &url.URL{})
}
