package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"talaria/shared/base/charset"
	"talaria/shared/base/clip"
	"talaria/shared/base/document"
	"talaria/shared/base/isolate"
	"talaria/shared/model"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const (
	maxPages    = 5
	pageRunes   = 15_000
	pageTimeout = 30 * time.Second
	// maxMarkup bounds the memory that a parsed page takes.
	maxMarkup = 5 << 20
)

// Extract reads pages, with no outside service.
type Extract struct {
	// Client must be a guarded one.
	Client *http.Client
	// Keep stores a long text for read_result, and returns its id.
	Keep      func(ctx context.Context, session, text string) (string, error)
	Documents document.Reader
}

type extractArguments struct {
	URLs []string `json:"urls" jsonschema:"Up to 5"`
}

type page struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Content string `json:"content,omitempty"`
	Error   string `json:"error,omitempty"`
	scans   [][]byte
}

// Tool is web_extract.
func (e Extract) Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: "web_extract", Toolset: toolset, Repeatable: true, Parallel: true, Timeout: pageTimeout + document.Timeout,
		Description: "Read web pages, PDFs, RSS or Atom feeds and JSON as Markdown.",
	}, e.run)
}

func (e Extract) run(ctx context.Context, call tool.Call, in extractArguments) (tool.Result, error) {
	if len(in.URLs) == 0 || len(in.URLs) > maxPages {
		return tool.Result{}, fmt.Errorf("give 1 to %d urls", maxPages)
	}
	pages, hosts := make([]page, len(in.URLs)), make([]string, len(in.URLs))
	var reads sync.WaitGroup
	for i, address := range in.URLs {
		reads.Go(func() {
			var err error
			if pages[i], hosts[i], err = e.read(ctx, call, address); err != nil {
				pages[i] = page{URL: clip.Runes(address, 500), Error: err.Error()}
			}
		})
	}
	reads.Wait()
	result, err := tool.JSON(map[string][]page{"results": pages})
	result.Taint, result.Failed = cmp.Or(hosts...), true
	for _, p := range pages {
		result.Failed = result.Failed && p.Error != ""
		for _, scan := range p.scans {
			result.Images = append(result.Images, model.Image{MediaType: "image/jpeg", Data: scan})
		}
	}
	return result, err
}

// read also returns the host, if any answered.
func (e Extract) read(ctx context.Context, call tool.Call, address string) (p page, host string, err error) {
	// This runs apart from the engine's own guard, and parsers meet hostile input.
	defer func() {
		if recover() != nil {
			err = errors.New("the page is too damaged to read")
		}
	}()
	limited, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	response, err := service.Fetch(limited, e.Client, address)
	if err != nil {
		return page{}, "", err
	}
	host = response.URL.Hostname()
	read, err := e.Documents.Read(ctx, response.Body, "")
	if p = (page{Content: read.Text, scans: read.Scans}); errors.Is(err, document.ErrNotDocument) {
		p, err = convertApart(ctx, response)
	}
	if err != nil {
		return page{}, host, err
	}
	if p.Content = strings.TrimSpace(p.Content); p.Content == "" {
		return page{}, host, errors.New("the page has no text; if it needs JavaScript, browser_navigate can read it")
	}
	p.URL, p.Title = response.URL.String(), clip.Runes(p.Title, 300)
	if length := utf8.RuneCountInString(p.Content); length > pageRunes {
		rest := "The rest could not be stored."
		if id, err := e.Keep(ctx, call.Session.ID, p.Content); err == nil {
			rest = fmt.Sprintf("Read on with read_result: id %s, offset %d.", id, pageRunes)
		}
		p.Content = fmt.Sprintf("%.*s\n\n[These are the first %d of %d characters. %s]", pageRunes, p.Content, pageRunes, length, rest)
	}
	return p, host, nil
}

// PageTask is convert. Its options are the address and the content type, and its output the title and the text, each split by a newline.
func PageTask() isolate.Task {
	return isolate.Task{Name: "page", Limit: 20 * time.Second, Do: func(_ context.Context, options string, body []byte) ([]byte, error) {
		address, contentType, _ := strings.Cut(options, "\n")
		base, err := url.Parse(address)
		if err != nil {
			return nil, err
		}
		p, err := convert(service.Response{URL: base, ContentType: contentType, Body: body})
		return []byte(squeeze(p.Title) + "\n" + p.Content), err
	}}
}

func convertApart(ctx context.Context, response service.Response) (page, error) {
	out, err := PageTask().Run(ctx, response.URL.String()+"\n"+response.ContentType, response.Body)
	title, content, _ := strings.Cut(string(out), "\n")
	return page{Title: title, Content: content}, err
}

// convert goes by the content first, since servers often state the wrong type.
func convert(response service.Response) (page, error) {
	stated, parameters, _ := mime.ParseMediaType(response.ContentType)
	sniffed := http.DetectContentType(response.Body)
	if !strings.HasPrefix(sniffed, "text/") && (sniffed != "application/octet-stream" || !strings.HasPrefix(stated, "text/")) {
		return page{}, fmt.Errorf("this is %s, not text; use vision_analyze for an image, or download it in the terminal", sniffed)
	}
	text := charset.Decode(response.Body, cmp.Or(parameters["charset"], charset.Declared(response.Body)))
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) == nil {
		return page{Content: compact.String()}, nil
	}
	if feed, ok := readFeed(text, response.URL); ok {
		return feed, nil
	}
	if !strings.Contains(stated, "html") && (!strings.HasPrefix(sniffed, "text/html") || stated == "text/markdown") {
		return page{Content: text}, nil
	}
	if len(text) > maxMarkup {
		return page{}, fmt.Errorf("the page is over the limit of %d MB for HTML", maxMarkup>>20)
	}
	return readHTML(text, response.URL)
}
