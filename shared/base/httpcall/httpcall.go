// Package httpcall makes one HTTP request and reads the whole answer. It never retries, bounds
// what it reads, and keeps the address, which may hold a key, out of its errors.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
)

const (
	defaultMaxBytes = 4 << 20
	maxRedirects    = 5
)

// ErrTooLarge means that an answer is over its request's limit.
var ErrTooLarge = errors.New("the answer is over the limit")

// Request is one call.
type Request struct {
	// Method is GET unless set.
	Method, URL string
	Header      http.Header
	// JSON, unless nil, is encoded as the body.
	JSON        any
	Body        []byte
	ContentType string
	// MaxBytes bounds the answer once it is decompressed. It is 4 MiB unless set.
	MaxBytes int64
}

// Response is an answer of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// URL is where any redirects ended.
	URL *url.URL
}

// OK reports whether the status is a success.
func (r Response) OK() bool { return r.Status/100 == 2 }

// Failure is a call that got no whole answer.
type Failure struct {
	// Connected is false if the server cannot have seen the request.
	Connected bool
	cause     error
}

func (f *Failure) Error() string { return f.cause.Error() }

func (f *Failure) Unwrap() error { return f.cause }

// Do fails with a *Failure or ErrTooLarge. If only the body failed, the response holds the rest.
func Do(ctx context.Context, client *http.Client, r Request) (Response, error) {
	var connected atomic.Bool
	request, err := r.build(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	if err != nil {
		return Response{}, &Failure{false, Cause(err)}
	}
	answer, err := client.Do(request)
	if err != nil {
		return Response{}, &Failure{connected.Load(), Cause(err)}
	}
	defer answer.Body.Close()
	response := Response{Status: answer.StatusCode, Header: answer.Header, URL: cmp.Or(answer.Request, request).URL}
	limit := cmp.Or(r.MaxBytes, defaultMaxBytes)
	if response.Body, err = io.ReadAll(io.LimitReader(answer.Body, limit+1)); err != nil {
		return response, &Failure{true, err}
	}
	if int64(len(response.Body)) > limit {
		return response, fmt.Errorf("%w of %d MB", ErrTooLarge, limit>>20)
	}
	return response, nil
}

func (r Request) build(ctx context.Context) (_ *http.Request, err error) {
	if r.JSON != nil {
		if r.Body, err = json.Marshal(r.JSON); err != nil {
			return nil, err
		}
		r.ContentType = cmp.Or(r.ContentType, "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	if r.ContentType != "" {
		request.Header.Set("Content-Type", r.ContentType)
	}
	return request, nil
}

// Bearer is the header for a key. With no key it is empty.
func Bearer(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

// SameHost copies a client so that it follows no redirect to another host, which would be sent the key too.
// The redirect itself is then the answer.
func SameHost(client *http.Client) *http.Client {
	bound := *client
	bound.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if first := via[0].URL; len(via) >= maxRedirects || next.URL.Host != first.Host || first.Scheme == "https" && next.URL.Scheme != "https" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &bound
}

// Cause drops the address from a request's error.
func Cause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
