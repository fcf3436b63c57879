package learn_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/systemtest/agenttest"
)

// promptCache prices requests by Anthropic's rules: a marked prefix of 1,024 tokens or more lives
// five minutes, a mark looks 20 blocks back, a write costs 1.25 and a read 0.1.
type promptCache struct {
	expires        map[string]time.Time
	paid, uncached float64
}

type block = map[string]json.RawMessage

func (c *promptCache) charge(t *testing.T, body []byte) {
	var request struct {
		Tools, System []block
		Messages      []struct{ Content []block }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		t.Error(err)
	}
	blocks := append(request.Tools, request.System...)
	for _, message := range request.Messages {
		blocks = append(blocks, message.Content...)
	}
	var prefixes []string
	var sizes, marks []int
	prefix, total := "", 0
	for i, b := range blocks {
		if b["cache_control"] != nil {
			marks = append(marks, i)
		}
		delete(b, "cache_control")
		text, _ := json.Marshal(b)
		prefix, total = conversation.Digest(prefix+string(text)), total+model.EstimateText(string(text))
		prefixes, sizes = append(prefixes, prefix), append(sizes, total)
	}
	read, written := 0, 0
	for _, mark := range marks {
		for i := max(0, mark-19); i <= mark; i++ {
			if time.Now().Before(c.expires[prefixes[i]]) {
				read, c.expires[prefixes[i]] = max(read, sizes[i]), time.Now().Add(5*time.Minute)
			}
		}
	}
	for _, mark := range marks {
		if sizes[mark] >= 1024 {
			written, c.expires[prefixes[mark]] = max(sizes[mark]-read, 0), time.Now().Add(5*time.Minute)
		}
	}
	c.paid += 0.1*float64(read) + 1.25*float64(written) + float64(total-read-written)
	c.uncached += float64(total)
}

func TestCachingSavesFourFifthsOfTheInputCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := promptCache{expires: map[string]time.Time{}}
		review := modeltest.Call("memory", `{"target":"user","action":"add","content":"Likes figs"}`)
		w := agenttest.New(t, agenttest.Setup{
			Script: func(r modeltest.Request) modeltest.Reply {
				cache.charge(t, r.Body)
				return script(&review)(r)
			},
			YAML: "providers:\n  claude: {base_url: \"${OPENAI_BASE_URL}\", api_mode: anthropic_messages, api_key: stand-in}",
			Env:  map[string]string{"TALARIA_MODEL": "claude:test"},
		})
		for turn := range 30 {
			w.Ask(strings.Repeat("Some words about the day. ", 20) + fmt.Sprintf("\n%d todo {}", turn%6))
			w.Pass(time.Minute)
		}
		saved := 1 - cache.paid/cache.uncached
		t.Logf("%d requests, %d of them opening a review: input costs %.1f%% less", len(w.Model.Requests()), reviews(w), 100*saved)
		if saved < 0.8 || reviews(w) < 3 {
			t.Errorf("saved %.1f%% with %d reviews, want 80%% with some", 100*saved, reviews(w))
		}
	})
}
