// Package service calls the outside services of tools under the spending caps, with errors that a person can act on.
package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"talaria/shared/base/httpcall"
)

// MaxBytes is the size of the largest response, once decompressed.
const MaxBytes = 20 << 20

// userAgent names Talaria in the form that sites expect of a browser.
const userAgent = "Mozilla/5.0 (compatible; Talaria)"

// API is one outside service.
type API struct {
	Name, BaseURL string
	// KeyName is the variable to check when the service refuses its caller.
	KeyName string
	Header  http.Header
	Client  *http.Client
}

// Response is a whole, successful response.
type Response struct {
	Body        []byte
	Status      int
	ContentType string
	// URL is where any redirects ended.
	URL *url.URL
}

// StatusError is a response that was not a success.
type StatusError struct {
	Status  int
	message string
}

func (e *StatusError) Error() string { return e.message }

// Send makes one request. With no content type it is a GET.
func (a API) Send(ctx context.Context, path, contentType string, body []byte) (Response, error) {
	method, address := http.MethodGet, a.BaseURL
	if contentType != "" {
		method = http.MethodPost
	}
	if path != "" {
		address = strings.TrimRight(address, "/") + path
	}
	header, client := http.Header{"User-Agent": {userAgent}}, a.Client
	if len(a.Header) > 0 {
		maps.Copy(header, a.Header)
		client = httpcall.SameHost(client)
	}
	response, err := httpcall.Do(ctx, client, httpcall.Request{Method: method, URL: address, Header: header, Body: body, ContentType: contentType, MaxBytes: MaxBytes})
	switch {
	case response.Status == 0:
		return Response{}, fmt.Errorf("%s could not be reached: %w", a.Name, err)
	case !response.OK():
		return Response{}, a.refusal(response.Status, response.Body)
	case err != nil:
		return Response{}, fmt.Errorf("read from %s: %w", a.Name, err)
	}
	return Response{response.Body, response.Status, response.Header.Get("Content-Type"), response.URL}, nil
}

func (a API) refusal(status int, body []byte) error {
	message := fmt.Sprintf("%s answered %d %s", a.Name, status, http.StatusText(status))
	// A stranger's error page is left out, since an error carries no mark of outside content.
	if a.KeyName == "" {
		return &StatusError{status, message}
	}
	if detail := strings.Join(strings.Fields(string(body[:min(len(body), 2000)])), " "); detail != "" && detail[0] != '<' {
		message += fmt.Sprintf(": %.300s", detail)
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		message += "; check " + a.KeyName
	}
	return &StatusError{status, message}
}

// PostJSON sends a value as JSON.
func (a API) PostJSON(ctx context.Context, path string, value any) (Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return Response{}, fmt.Errorf("encode a request to %s: %w", a.Name, err)
	}
	return a.Send(ctx, path, "application/json", body)
}

// Get fetches a path.
func (a API) Get(ctx context.Context, path string) (Response, error) {
	return a.Send(ctx, path, "", nil)
}

// Decode reads the JSON that a request gave, or passes its error on.
func Decode[T any](response Response, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(response.Body, &value); err != nil {
		return value, fmt.Errorf("%s did not answer with the JSON expected; check its address: %w", response.URL.Host, err)
	}
	return value, nil
}

// Address reads a web address as a model writes it, which may be without its scheme.
func Address(text string) (*url.URL, error) {
	const maxLength = 8000
	text = strings.Trim(text, " \t\r\n<>")
	if scheme, _, stated := strings.Cut(text, "://"); !stated || strings.ContainsAny(scheme, "/?#") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || len(text) > maxLength || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("that is not an http or https address of at most %d characters", maxLength)
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address, nil
}

// Fetch gets an address that a model or a page chose. The client must be a guarded one.
func Fetch(ctx context.Context, client *http.Client, text string) (Response, error) {
	address, err := Address(text)
	if err != nil {
		return Response{}, err
	}
	return API{Name: address.Host, BaseURL: address.String(), Client: client}.Get(ctx, "")
}

// Within is a number that a model gave, or a default if it gave none, kept from 1 to most.
func Within(given, otherwise, most int) int { return min(cmp.Or(max(given, 0), otherwise), most) }
