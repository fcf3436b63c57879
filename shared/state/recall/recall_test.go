package recall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"talaria/shared/model"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

const scope = "person:owner"

func indexOf(t testing.TB, sessions ...[]string) *Index {
	x := &Index{Conversations: &conversation.Store{Agent: "main", Store: inmemory.New().Store}, Cache: t.TempDir()}
	var transcripts []Transcript
	for i, texts := range sessions {
		transcript := Transcript{Title: fmt.Sprint("s", i)}
		for _, text := range texts {
			transcript.Messages = append(transcript.Messages, Line{Role: "user", Content: Content(text)})
		}
		transcripts = append(transcripts, transcript)
	}
	if _, err := x.Import(t.Context(), scope, transcripts); err != nil {
		t.Fatal(err)
	}
	return x
}

func excerpts(t testing.TB, x *Index, query string) []string {
	hits, err := x.Search(t.Context(), scope, Search{Query: query, Limit: 10})
	if err != nil {
		t.Fatalf("%q: %v", query, err)
	}
	var found []string
	for _, hit := range hits {
		found = append(found, hit.Excerpt)
	}
	return found
}

func TestEachQueryFindsItsMessageFirst(t *testing.T) {
	cases := map[string]string{
		"图书馆": "明天去图书馆还书", "还书": "明天去图书馆还书", "nginx": "更新nginx配置", "회의": "회의는 내일입니다", "我什么时候去图书馆?": "明天去图书馆还书",
		"can't": "I can't come", "v3.1": "upgrade to v3.1 now", ".npmrc": "edit .npmrc first", "--dry-run": "pass --dry-run", "note: milk": "note: milk is off",
		"#88": "see #88", "15%": "tip 15% always", "docs/plan.md": "in docs/plan.md", `"half quoted`: `he left it "half quoted`, "a_b": "set a_b", "🦊": "a 🦊 came",
		"When did we adopt the puppies?": "We adopted a puppy", "cafe": "at the café", "kayak*": "went kayaking", `"green tea"`: "likes green tea", "tea NOT green": "black tea",
		"to be": "to be or not",
	}
	sessions := [][]string{{"15 apples, 88 pears, a dry run, axb, v3 and 1, tea is green, can t, npmrc"}}
	for _, text := range cases {
		sessions = append(sessions, []string{text})
	}
	x := indexOf(t, sessions...)
	for query, want := range cases {
		if got := excerpts(t, x, query); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %q, want %q first", query, got, want)
		}
	}
	for query, want := range map[string]int{"15%": 1, "%": 1, "_": 1, "zebra": 0, "(": 0, `" OR "`: 1, "*": 0, "AND": 1} {
		if got := excerpts(t, x, query); len(got) != want {
			t.Errorf("%q found %q, want %d", query, got, want)
		}
	}
}

func TestQuestionsFindTheSessionThatAnswersThem(t *testing.T) {
	x := indexOf(t)
	var transcripts []Transcript
	for i, session := range [][2]string{
		{"Instruments", "I bought a piano"},
		{"Asked", "Long story, but nobody here could tell me this one thing today: where is the spare key?"},
		{"Answered", "Spare key: shed"},
		{"Wildlife", "a kayak passed"},
		{"Doubt", "a kayak? Room 8 has 25 of them, give or take a few"},
		{"Compiler", "a type error again"},
		{"Other", "error error"},
		{"Taxes", "send the form"},
	} {
		started := Moment{time.Date(2025, time.Month(i+1), 20+i, 9, 0, 0, 0, time.UTC)}
		transcripts = append(transcripts, Transcript{Title: session[0], StartedAt: started, Messages: []Line{{Role: "user", Content: Content(session[1])}}})
	}
	if _, err := x.Import(t.Context(), scope, transcripts); err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"What did I buy?": "Instruments", "where is the spare key?": "Answered Asked", "kayak?": "Wildlife Doubt", "type error": "Compiler Other",
		"What did we discuss on 23 April?": "Wildlife", "the chat of Aug 27th": "Taxes", "the 27th of August": "Taxes", "2025-01-20": "Instruments",
		"What came up in March 2025?": "Answered", "taxes": "Taxes", "room 25": "Doubt",
	} {
		hits, err := x.Search(t.Context(), scope, Search{Query: query})
		var titles []string
		for _, hit := range hits {
			titles = append(titles, hit.Title)
		}
		if got := strings.Join(titles, " "); err != nil || got != want {
			t.Errorf("%q found %q, %v; want %q", query, got, err, want)
		}
	}
}

func FuzzNoQueryIsASyntaxError(f *testing.F) {
	x := indexOf(f, []string{"one two"})
	f.Add(`NEAR(a "b) NOT ^c: * {d}`)
	f.Add("\u0301 \x00")
	f.Fuzz(func(t *testing.T, query string) { excerpts(t, x, query) })
}

func grow(t *testing.T, x *Index, entries ...conversation.Entry) {
	c, _ := x.Conversations.Load(t.Context(), "chat")
	if c.Session.ID == "" {
		c.Switch(conversation.NewSession(conversation.Profile{Scope: scope}, time.Now()))
	}
	for _, entry := range entries {
		c.Append(entry)
	}
	c.Write(x.Mark(&c.Session), x.Conversations.ListSession(c.Session))
	if err := c.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func message(text string) conversation.Entry {
	return conversation.Entry{Message: &model.Message{Role: model.User, Text: text}}
}

type spyBlobs struct {
	store.Blobs
	read *[]string
	fail error
}

func (s spyBlobs) Get(ctx context.Context, name string) (store.Blob, error) {
	if *s.read = append(*s.read, name); s.fail != nil {
		return store.Blob{}, s.fail
	}
	return s.Blobs.Get(ctx, name)
}

func TestTheTailIsFoundAtOnceAndAColdWorkerFetchesOneFile(t *testing.T) {
	x := indexOf(t, []string{"old canoe"})
	_, _ = x.Import(t.Context(), "person:bo", []Transcript{{Messages: []Line{{Role: "user", Content: "secret canoe"}}}})
	grow(t, x, message("new canoe"), conversation.Entry{Epoch: &conversation.Epoch{}}, message("undone paddle"))
	var read []string
	cold := &Index{Conversations: &conversation.Store{Agent: "main", Store: x.Conversations.Store}, Cache: t.TempDir()}
	cold.Conversations.Store.Blobs = spyBlobs{Blobs: x.Conversations.Store.Blobs, read: &read}
	found := excerpts(t, cold, "canoe")
	grow(t, x, conversation.Entry{Rewind: new(int64(2))})
	if undone := excerpts(t, cold, "paddle"); len(found) != 2 || len(undone) != 0 || len(read) != 1 || !strings.Contains(read[0], scope) {
		t.Errorf("found %q and %q, having read %q", found, undone, read)
	}

	cold.Cache, cold.Conversations.Store.Blobs = t.TempDir(), spyBlobs{read: &read, fail: errors.New("throttled")}
	if _, err := cold.Search(t.Context(), scope, Search{Query: "canoe"}); err == nil {
		t.Error("a storage failure was reported as no results")
	}
}

func TestADamagedIndexIsRebuiltAndADeletedSessionLeavesNoWord(t *testing.T) {
	x := indexOf(t, []string{"keep the canoe"}, []string{"forget zanzibar"})
	blobs, _ := x.Conversations.Store.Blobs.List(t.Context(), "main/index/")
	_, _ = x.Conversations.Store.Blobs.Put(t.Context(), blobs[0].Name, bytes.Repeat([]byte("junk"), 500), store.BlobCondition{})
	x.Cache = t.TempDir()
	hits, err := x.Search(t.Context(), scope, Search{Query: "zanzibar"})
	if err != nil || len(hits) != 1 {
		t.Fatal(hits, err)
	}
	if err := x.Delete(t.Context(), scope, hits[0].SessionID); err != nil {
		t.Fatal(err)
	}
	blobs, _ = x.Conversations.Store.Blobs.List(t.Context(), "main/")
	for _, info := range blobs {
		if blob, _ := x.Conversations.Store.Blobs.Get(t.Context(), info.Name); bytes.Contains(blob.Data, []byte("zanzibar")) {
			t.Errorf("%s still holds the word", info.Name)
		}
	}
	if gone, kept := excerpts(t, x, "zanzibar"), excerpts(t, x, "canoe"); len(gone) != 0 || len(kept) != 1 || len(blobs) != 1 {
		t.Errorf("found %q and %q in %d files", gone, kept, len(blobs))
	}
}

func TestTranscriptsInTheFormsThatToolsWrite(t *testing.T) {
	const messages = `"messages":[{"role":"User","content":[{"type":"text","text":"hi"}]},{"role":"assistant","content":null}]`
	for _, text := range []string{
		`{"started_at":"2026-05-01T11:30:00+02:00",` + messages + "}\n\n", `{"started_at":1777627800.0,` + messages + "}",
		`[{"started_at":"2026-05-01 09:30",` + messages + "}]\n", `{"started_at":1777627800000,` + messages + "}",
	} {
		got, err := ParseTranscripts(text)
		if err != nil || got[0].StartedAt.Format(time.RFC3339) != "2026-05-01T09:30:00Z" || got[0].Messages[0].Content != "hi" {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
	for _, bad := range []string{`{"title":"x"}`, `{"messages":[{"role":"cat"}]}`, `{"started_at":"01/02/2026","messages":[]}`, `{"messages":[`, `}`, `{"messages":[5]}`, `7`} {
		if _, err := ParseTranscripts("{" + messages + "}\n\n" + bad); err == nil || !strings.HasPrefix(err.Error(), "line 3") || strings.Contains(err.Error(), "Go ") {
			t.Errorf("%s gave %v, want line 3 named, and no Go type", bad, err)
		}
	}
}

func TestImportedCallsMayBeThoseOfChatCompletions(t *testing.T) {
	got, err := ParseTranscripts(`{"messages":[{"role":"assistant","content":null,"tool_calls":[
		{"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}},{"id":"b","function":{"name":"g","arguments":{"n":2}}}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if want := []model.Call{{ID: "a", Name: "f", Arguments: `{"n":1}`}, {ID: "b", Name: "g", Arguments: `{"n":2}`}}; !reflect.DeepEqual(got[0].Messages[0].Calls, want) {
		t.Errorf("calls = %+v, want %+v", got[0].Messages[0].Calls, want)
	}
}

// BenchmarkSearch asks questions of six words, in a language whose word frequencies follow Zipf's law.
func BenchmarkSearch(b *testing.B) {
	for _, messages := range []int{10_000, 100_000} {
		zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.05, 20, 30_000)
		sentence := func(words int) (text string) {
			for range words {
				text += fmt.Sprintf("w%d ", zipf.Uint64())
			}
			return text
		}
		sessions := make([][]string, messages/20)
		for i := range messages {
			sessions[i/20] = append(sessions[i/20], sentence(20))
		}
		x := indexOf(b, sessions...)
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				if _, err := x.Search(b.Context(), scope, Search{Query: sentence(6)}); err != nil {
					b.Fatal(err)
				}
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds())/1000, "median-ms")
		})
	}
}
