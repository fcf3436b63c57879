// Package daytona is the backend that runs commands in Daytona sandboxes, one for each scope.
// Daytona stops an idle one and keeps its disk.
package daytona

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"time"

	"talaria/shared/base/httpcall"
	"talaria/shared/sandbox"
	"talaria/shared/sandbox/remote"
)

const (
	startTimeout = 3 * time.Minute
	jsonType     = "application/json"
)

// Options configure the backend. URL and Snapshot have defaults.
type Options struct {
	URL, Key, Snapshot string
	HTTP               *http.Client
	DiskBytes          int64
}

// New returns the backend.
func New(options Options) sandbox.Backend {
	options.URL = strings.TrimSuffix(cmp.Or(options.URL, "https://app.daytona.io/api"), "/")
	return func(place sandbox.Place) sandbox.Workspace {
		return remote.Workspace{
			Send: client{options, place.Tenant()}.send, Dir: "workspace", DiskBytes: options.DiskBytes,
			Description: sandbox.Traits{Name: "daytona", Root: "~", Home: "~", Background: true, Hint: "Processes end after 15 idle minutes."},
		}
	}
}

type client struct {
	Options
	name string
}

type machine struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Reason  string `json:"errorReason"`
	Toolbox string `json:"toolboxProxyUrl"`
}

type statusError struct {
	status int
	text   string
}

func (e statusError) Error() string {
	if e.status == http.StatusUnauthorized {
		return "Daytona refused the key; check DAYTONA_API_KEY"
	}
	return fmt.Sprintf("Daytona answered %d: %.300s", e.status, e.text)
}

func hasStatus(err error, status int) bool {
	failure, ok := errors.AsType[statusError](err)
	return ok && failure.status == status
}

func (c client) call(ctx context.Context, method, url, contentType string, body []byte) ([]byte, error) {
	response, err := httpcall.Do(ctx, c.HTTP, httpcall.Request{
		Method: method, URL: url, Header: httpcall.Bearer(c.Key), Body: body, ContentType: contentType, MaxBytes: 2 * sandbox.MaxFileBytes,
	})
	switch {
	case errors.Is(err, httpcall.ErrTooLarge):
		return nil, sandbox.ErrTooLarge
	case err == nil && !response.OK():
		return nil, statusError{response.Status, string(response.Body)}
	}
	return response.Body, err
}

// started creates or wakes the sandbox, and waits for it.
func (c client) started(ctx context.Context) (m machine, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		data, err := c.call(ctx, http.MethodGet, c.URL+"/sandbox/"+c.name, "", nil)
		if err == nil {
			err = json.Unmarshal(data, &m)
		}
		switch {
		case hasStatus(err, http.StatusNotFound):
			err = c.create(ctx)
		case err != nil || m.State == "started":
			return m, err
		case slices.Contains([]string{"stopped", "archived", "paused"}, m.State):
			_, err = c.call(ctx, http.MethodPost, c.URL+"/sandbox/"+m.ID+"/start", "", nil)
		case slices.Contains([]string{"error", "build_failed", "destroyed"}, m.State):
			return m, fmt.Errorf("the sandbox %s is in state %s (%s); recover or delete it in Daytona", c.name, m.State, m.Reason)
		}
		// A conflict means that another worker is doing the same.
		if err != nil && !hasStatus(err, http.StatusConflict) {
			return m, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return m, fmt.Errorf("wait for the sandbox to start: %w", ctx.Err())
		}
	}
}

func (c client) create(ctx context.Context) error {
	body, err := json.Marshal(struct {
		Name     string `json:"name"`
		Snapshot string `json:"snapshot,omitempty"`
		AutoStop int    `json:"autoStopInterval"`
	}{c.name, c.Snapshot, 15})
	if err == nil {
		_, err = c.call(ctx, http.MethodPost, c.URL+"/sandbox", jsonType, body)
	}
	return err
}

// send uploads the script, since a command has no standard input. The script deletes itself first.
func (c client) send(ctx context.Context, script string, reply *remote.Reply) error {
	m, err := c.started(ctx)
	if err != nil {
		return err
	}
	toolbox, file := strings.TrimSuffix(m.Toolbox, "/")+"/"+m.ID, "/tmp/talaria-"+rand.Text()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// Writes to a buffer cannot fail.
	_ = form.WriteField("files[0].path", file)
	part, _ := form.CreateFormFile("files[0].file", "script")
	_, _ = io.WriteString(part, "rm -f -- \"$0\"\n"+script)
	form.Close()
	if _, err := c.call(ctx, http.MethodPost, toolbox+"/files/bulk-upload", form.FormDataContentType(), body.Bytes()); err != nil {
		return err
	}
	request := fmt.Appendf(nil, `{"command":"bash %s","timeout":%.0f}`, file, (sandbox.MaxTimeout + time.Minute).Seconds())
	data, err := c.call(ctx, http.MethodPost, toolbox+"/process/execute", jsonType, request)
	if err != nil {
		return err
	}
	var response struct {
		Result string `json:"result"`
	}
	if err := json.Unmarshal(data, &response); err != nil {
		return err
	}
	_, err = io.WriteString(reply, response.Result)
	return err
}
