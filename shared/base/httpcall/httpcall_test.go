package httpcall_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"talaria/shared/base/httpcall"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnAnswerOfAnyStatusIsReadUpToTheLimit(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.WriteString(w, r.Header.Get("Content-Type")+string(body))
	})
	const want = "application/json[1]"
	request := httpcall.Request{Method: http.MethodPost, URL: address, JSON: []int{1}, MaxBytes: int64(len(want))}
	if got, err := httpcall.Do(t.Context(), &http.Client{}, request); err != nil || string(got.Body) != want || got.OK() {
		t.Errorf("at the limit: %d %q, %v", got.Status, got.Body, err)
	}
	request.MaxBytes--
	if got, err := httpcall.Do(t.Context(), &http.Client{}, request); !errors.Is(err, httpcall.ErrTooLarge) || got.Status != http.StatusTeapot {
		t.Errorf("over the limit: %d, %v", got.Status, err)
	}
}

func TestAFailureSaysWhetherTheServerWasReachedAndHoldsNoAddress(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	unplugged := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no route")
	}}}
	for connected, client := range map[bool]*http.Client{true: {}, false: unplugged} {
		_, err := httpcall.Do(t.Context(), client, httpcall.Request{URL: address + "/key-123"})
		if failure, ok := errors.AsType[*httpcall.Failure](err); !ok || failure.Connected != connected || strings.Contains(err.Error(), "key-123") {
			t.Errorf("got %#v, want connected = %t", err, connected)
		}
	}
}

func TestAKeyDoesNotFollowARedirectToAnotherHost(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	got, err := httpcall.Do(t.Context(), httpcall.SameHost(&http.Client{}), httpcall.Request{URL: address, Header: httpcall.Bearer("k")})
	if err != nil || got.Status != http.StatusFound {
		t.Errorf("got %d, %v", got.Status, err)
	}
}
