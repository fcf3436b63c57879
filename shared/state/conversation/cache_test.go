package conversation

import (
	"fmt"
	"strings"
	"testing"

	"talaria/shared/model"
)

func TestTheCacheKeepsTheLatestContextsThatFit(t *testing.T) {
	cache := &ContextCache{MaxBytes: 3_500_000}
	session := func(n int) Session { return Session{ID: fmt.Sprint(n), Length: 1} }
	megabyte := strings.Repeat("x", 1_000_000)
	for n, message := range []model.Message{
		{Text: megabyte},
		{Images: []model.Image{{Data: []byte(megabyte)}}},
		{Calls: []model.Call{{Arguments: megabyte}}},
		{Replay: &model.Replay{Data: megabyte}},
		{Text: strings.Repeat(megabyte, 4)},
	} {
		for range 2 {
			cache.put("main", session(n), Context{Entries: []Entry{{Message: &message}}})
		}
	}
	for n, want := range []int64{0, 1, 1, 1, 0} {
		if _, from := cache.get("main", session(n)); from != want {
			t.Errorf("session %d must be read from entry %d, want %d", n, from, want)
		}
	}
	if _, from := cache.get("other", session(3)); from != 0 {
		t.Error("one agent was given another's context")
	}
}
