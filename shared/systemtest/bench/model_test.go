package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	answer    = "pong"
	toolSteps = 50
	// With a price, each call is reserved and settled as a real one is.
	pricedModel = `model_prices: {"custom:instant": {input: 0.01, output: 0.01}}`
)

// instantModel speaks Chat Completions. It parses nothing, so that it takes the same time for any client.
type instantModel struct {
	*httptest.Server
	// tool, if set, is called toolSteps times before the answer, with the step's number in place of each STEP.
	tool, arguments string
	// delay comes before each answer, and waiting counts the requests in it.
	delay   time.Duration
	waiting atomic.Int64

	mu       sync.Mutex
	answered time.Time
	// gaps are the times from a tool call to the request with its result. last is the latest request.
	gaps []time.Duration
	last []byte
}

func newInstantModel(b *testing.B, tool, arguments string) *instantModel {
	m := &instantModel{tool: tool, arguments: arguments}
	m.Server = httptest.NewServer(m)
	b.Cleanup(m.Close)
	return m
}

func (m *instantModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	m.waiting.Add(1)
	time.Sleep(m.delay)
	m.waiting.Add(-1)
	m.mu.Lock()
	defer m.mu.Unlock()
	arrived, step := time.Now(), bytes.Count(body, []byte(`"tool_call_id"`))
	if step > 0 {
		m.gaps, m.last = append(m.gaps, arrived.Sub(m.answered)), body
	}
	delta, reason := fmt.Sprintf(`"content":%q`, answer), "stop"
	if m.tool != "" && step < toolSteps && bytes.Contains(body, []byte(`"tools"`)) {
		delta, reason = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call%d","type":"function","function":{"name":%q,"arguments":%q}}]`,
			step, m.tool, strings.ReplaceAll(m.arguments, "STEP", fmt.Sprint(step))), "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"id":"1","object":"chat.completion.chunk","model":"instant","choices":[{"index":0,"delta":{"role":"assistant",%s},`+
		`"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":10}}`+"\n\ndata: [DONE]\n\n", delta, reason, len(body)/4)
	m.answered = time.Now()
}

// meanStep is the mean gap of the turn that has just run, whose last request must hold proof that its last tool worked.
func (m *instantModel) meanStep(b *testing.B, proof string) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.gaps) != toolSteps || !bytes.Contains(m.last, []byte(proof)) {
		b.Fatalf("the turn took %d steps, want %d with %q; it ended in %s", len(m.gaps), toolSteps, proof, m.last[max(len(m.last)-600, 0):])
	}
	var sum time.Duration
	for _, gap := range m.gaps {
		sum += gap
	}
	m.gaps = nil
	return millis(sum) / toolSteps
}
