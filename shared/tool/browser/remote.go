package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"talaria/shared/base/guard"
	"talaria/shared/base/httpcall"
	"talaria/shared/tool/service"
)

type socket struct{ *websocket.Conn }

// dial takes a WebSocket's address, or that of the HTTP server which names one.
func dial(ctx context.Context, options Options) (socket, error) {
	address, err := url.Parse(options.CDPURL)
	if err != nil || address.Host == "" {
		return socket{}, errors.New("BROWSER_CDP_URL must start with ws://, wss://, http:// or https://")
	}
	if address.Scheme == "http" || address.Scheme == "https" {
		api := service.API{Name: "the remote browser", BaseURL: address.JoinPath("json/version").String(), Client: options.Client}
		version, err := service.Decode[struct{ WebSocketDebuggerURL string }](api.Get(ctx, ""))
		if err != nil {
			return socket{}, err
		}
		named, err := url.Parse(version.WebSocketDebuggerURL)
		if err != nil {
			return socket{}, errors.New("the remote browser names no WebSocket; check BROWSER_CDP_URL")
		}
		address.Path = named.Path // The host that it names is the one it knows itself by.
	}
	conn, _, err := websocket.Dial(ctx, address.String(), &websocket.DialOptions{HTTPClient: options.Client}) //nolint:bodyclose // Dial closes it.
	if err != nil {
		return socket{}, fmt.Errorf("the remote browser could not be reached; check BROWSER_CDP_URL: %w", httpcall.Cause(err))
	}
	conn.SetReadLimit(maxMessage)
	return socket{conn}, nil
}

func (s socket) read() ([]byte, error) {
	_, data, err := s.Read(context.Background())
	return data, err
}

func (s socket) write(ctx context.Context, data []byte) error {
	// An ended context would close the socket, which other conversations share.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return s.Write(ctx, websocket.MessageText, data)
}

func (s socket) close() { _ = s.CloseNow() } // It may be closed already.

// screen holds each request of a remote browser, which cannot use the proxy, until its host has been checked.
func screen(ctx context.Context, browser session, dialer guard.Dialer) error {
	browser.listen("", func(event message) {
		var paused struct {
			RequestID string
			Request   struct{ URL string }
		}
		if event.Method != "Fetch.requestPaused" || json.Unmarshal(event.Params, &paused) != nil {
			return
		}
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
			defer cancel()
			method, arguments := "Fetch.continueRequest", params{"requestId": paused.RequestID}
			if _, err := check(ctx, dialer, paused.Request.URL); err != nil {
				method, arguments["errorReason"] = "Fetch.failRequest", "BlockedByClient"
			}
			_ = browser.do(ctx, method, arguments) // The page may have given the request up.
		}()
	})
	return browser.do(ctx, "Fetch.enable", nil)
}

func check(ctx context.Context, dialer guard.Dialer, text string) (*url.URL, error) {
	address, err := service.Address(text)
	if err == nil {
		_, err = dialer.Check(ctx, address.Hostname())
	}
	return address, err
}
