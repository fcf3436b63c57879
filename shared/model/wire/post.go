// Package wire is what the dialects share: posting JSON, reading a bounded
// event stream, decoding errors, and keeping the order of a replayed answer.
package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"talaria/shared/model"
)

// Limits on what a provider may send for one request.
const (
	MaxEventBytes  = 8 << 20
	maxStreamBytes = 64 << 20
	maxEventDepth  = 4 * model.MaxJSONDepth
	maxErrorBytes  = 64 << 10
)

// PartBytes is what a new block or call counts for towards an answer's size, so that endless empty ones are bounded too.
const PartBytes = 256

// Done is what a handler returns when the answer is complete.
var Done = errors.New("the answer is complete") //nolint:staticcheck,revive // A signal, like fs.SkipAll.

// Exchange is one POST and the handlers of its answer.
type Exchange struct {
	Path    string
	Headers map[string]string
	Body    any
	Extra   json.RawMessage
	// OnEvent gets the data of each event.
	OnEvent func(data []byte) error
	// OnWhole gets the body from a server that ignored the request to stream.
	OnWhole func(data []byte) error
}

// Post sends a request and feeds its answer to the handlers. A stream that
// merely ends is model.ErrCut: only a handler can say that it is Done.
func Post(ctx context.Context, at model.Endpoint, x Exchange) error {
	body, err := merge(x.Body, x.Extra)
	if err != nil {
		return fmt.Errorf("encode the request: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, Join(at.BaseURL, x.Path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "talaria")
	for _, headers := range []map[string]string{x.Headers, at.Headers} {
		for name, value := range headers {
			if value != "" {
				request.Header.Set(name, value)
			}
		}
	}
	// A redirect would take the conversation, and any key outside Authorization, to another host.
	client := *at.HTTP
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusal(response)
	}
	if err := x.read(response.Body); !errors.Is(err, Done) {
		return err
	}
	return nil
}

// Join appends a path to a base URL, ahead of any query.
func Join(base, path string) string {
	base, query, hasQuery := strings.Cut(base, "?")
	address := strings.TrimSuffix(strings.TrimRight(base, "/"), path) + path
	if hasQuery {
		address += "?" + query
	}
	return address
}

// Bearer is the Authorization header for a key, or none without one.
func Bearer(key string) map[string]string {
	if key == "" {
		return nil
	}
	return map[string]string{"Authorization": "Bearer " + key}
}

func merge(body any, extra json.RawMessage) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil || len(extra) == 0 {
		return data, err
	}
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, &fields), json.Unmarshal(extra, &fields)); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// read goes by the first byte, because small servers mislabel their content.
func (x Exchange) read(body io.Reader) error {
	reader := bufio.NewReader(io.LimitReader(body, maxStreamBytes))
	for {
		first, _, err := reader.ReadRune()
		if err != nil {
			return fmt.Errorf("%w: %w", model.ErrCut, err)
		}
		if strings.ContainsRune(" \t\r\n\ufeff", first) {
			continue
		}
		_ = reader.UnreadRune() // It cannot fail right after ReadRune.
		switch first {
		case '<':
			return model.ErrNotAnAPI
		case '{', '[':
			var whole json.RawMessage
			if err := json.NewDecoder(io.LimitReader(reader, MaxEventBytes)).Decode(&whole); err != nil {
				return fmt.Errorf("%w: %w", model.ErrCut, err)
			}
			return handle(whole, x.OnWhole)
		default:
			return readEvents(reader, x.OnEvent)
		}
	}
}

func readEvents(stream io.Reader, onEvent func([]byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, MaxEventBytes)
	lines.Split(splitLines())
	var mender Mender
	var data []byte
	checked := 0
	for lines.Scan() {
		value, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if isData {
			data = append(data, bytes.TrimSpace(value)...)
			checked += len(data) // Each line of an event has all of it checked again.
		}
		if len(data) > MaxEventBytes || checked > 2*maxStreamBytes {
			return fmt.Errorf("%w: %w", model.ErrCut, bufio.ErrTooLong)
		}
		// Some servers put no blank line between events, so a whole value is an event at once.
		if isData && (json.Valid(data) || string(data) == "[DONE]") {
			if err := handle(mender.Mend(data), onEvent); err != nil {
				return err
			}
			data = nil
		}
		if len(lines.Bytes()) == 0 && len(data) > 0 {
			if data[0] == '{' {
				return fmt.Errorf("%w: an event is not valid JSON", model.ErrCut)
			}
			data = nil // A keep-alive in plain words.
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%w: %w", model.ErrCut, err)
	}
	return model.ErrCut
}

// splitLines ends a line at LF, CRLF or a bare CR. It does not wait to see what follows a CR, which would hold an event back.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		from := max(start, searched)
		if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
			afterCR, searched = data[from+i] == '\r', 0
			return from + i + 1, data[start : from+i], nil
		}
		if searched = len(data); atEOF && len(data) > start {
			searched = 0
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}

func handle(data []byte, handler func([]byte) error) error {
	if model.JSONDepth(data) > maxEventDepth {
		return fmt.Errorf("%w: an event is nested over %d deep", model.ErrCut, maxEventDepth)
	}
	if failure := ErrorIn(data); failure != nil {
		return failure
	}
	return handler(data)
}
