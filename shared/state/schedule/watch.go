package schedule

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"talaria/shared/state/conversation"

	"talaria/shared/config"
)

const (
	maxWatchedBytes = 5 << 20
	maxNews         = 24_000
	fetchTimeout    = 30 * time.Second
	watchTaint      = "a watched source"
)

// observe returns a source's output, with one fact on each line.
func (r *Runner) observe(ctx context.Context, scene conversation.Scene, w Watch) (text string, err error) {
	if w.Script != "" {
		text, err = r.Script(ctx, scene, w.Script)
	} else {
		text, err = r.fetch(ctx, w)
	}
	if err != nil {
		return "", err
	}
	text, err = facts(strings.TrimPrefix(strings.ToValidUTF8(text, "\uFFFD"), "\ufeff"), w.Fields)
	var lines []string
	for line := range strings.Lines(r.Redact(text)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), err
}

func (r *Runner) fetch(ctx context.Context, w Watch) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "Talaria")
	client := *r.HTTP
	if w.Secret != "" {
		// A hosted agent's variables may hold a key that its host only lent it.
		if r.Config.Agent != config.MainAgent && !strings.HasPrefix(w.Secret, "WATCH_") {
			return "", errors.New("in any agent but main, the name of a watch's secret must start with WATCH_")
		}
		if r.Config.Env[w.Secret] == "" {
			return "", fmt.Errorf("the secret %s is not set; set it with `talaria config set`", w.Secret)
		}
		request.Header.Set("Authorization", "Bearer "+r.Config.Env[w.Secret])
		client.CheckRedirect = sameOrigin
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", fmt.Errorf("%s: %w", request.URL.Host, failure.Err) // The whole URL may hold a token.
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxWatchedBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return "", fmt.Errorf("%s answered with status %d; check the URL and its secret", request.URL.Host, response.StatusCode)
	case len(body) > maxWatchedBytes:
		return "", fmt.Errorf("%s sent more than %d MB; watch a smaller page", request.URL.Host, maxWatchedBytes>>20)
	case strings.Contains(response.Header.Get("Content-Type"), "html"):
		return visibleText(body), err
	default:
		return string(body), err
	}
}

func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) >= 10 {
		return errors.New("it redirects to where the secret must not follow; watch the new address")
	}
	return nil
}

// visibleText leaves out markup and scripts, which change on every load of many pages.
func visibleText(page []byte) string {
	var text strings.Builder
	tokens, hidden := html.NewTokenizer(bytes.NewReader(page)), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			if !hidden {
				text.Write(tokens.Text())
			}
			continue
		}
		name, _ := tokens.TagName()
		hidden = kind == html.StartTagToken && slices.Contains([]string{"script", "style", "noscript"}, string(name))
		if !slices.Contains([]string{"a", "b", "i", "em", "strong", "span", "code", "small", "td"}, string(name)) {
			text.WriteByte('\n')
		} else if string(name) == "td" {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// facts puts each item of a JSON list, or each field of an object, on a line. Other text stays as it is.
func facts(text string, fields []string) (string, error) {
	document := JSON(strings.TrimSpace(text))
	items, isList := document.items()
	switch {
	case !json.Valid(document) && len(fields) > 0:
		return "", errors.New("fields were chosen, but the output is not JSON")
	case !json.Valid(document):
		return text, nil
	case !isList && len(fields) == 0:
		return document.indented(), nil
	}
	separator := "; "
	if !isList {
		items, separator = []JSON{document}, "\n"
	}
	var lines []string
	for _, item := range items {
		if len(fields) == 0 {
			lines = append(lines, item.String())
		} else if chosen := choose(item, fields); len(chosen) > 0 {
			lines = append(lines, strings.Join(chosen, separator))
		}
	}
	if len(lines) == 0 && len(items) > 0 {
		return "", fmt.Errorf("the output has none of the fields %s", strings.Join(fields, ", "))
	}
	return strings.Join(lines, "\n"), nil
}

func choose(item JSON, fields []string) (chosen []string) {
	for _, field := range fields {
		for _, value := range item.At(field) {
			chosen = append(chosen, field+": "+strings.Join(strings.Fields(value.String()), " "))
		}
	}
	return chosen
}

// without returns the lines of text that other lacks, counting repeats.
func without(text, other string) string {
	counts := map[string]int{}
	for line := range strings.SplitSeq(other, "\n") {
		counts[line]++
	}
	var kept []string
	for line := range strings.SplitSeq(text, "\n") {
		if counts[line]--; counts[line] < 0 {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// digestOfLines ignores their order: a list that was only shuffled holds nothing new.
func digestOfLines(text string) string {
	return conversation.Digest(strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n"))
}
