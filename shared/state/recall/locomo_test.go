package recall

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// sample is one long conversation in the format of LoCoMo (Maharana et al., ACL 2024).
type sample struct {
	Conversation map[string]json.RawMessage `json:"conversation"`
	Questions    []struct {
		Question string   `json:"question"`
		Evidence []string `json:"evidence"`
		Category int      `json:"category"`
	} `json:"qa"`
}

// transcripts are titled with their session's number alone, as D1, so that a title gives no word away.
func (s sample) transcripts(t testing.TB) (all []Transcript) {
	for key, value := range s.Conversation {
		number := regexp.MustCompile(`^session_(\d+)$`).FindStringSubmatch(key)
		if number == nil {
			continue
		}
		var turns []struct{ Speaker, Text string }
		if err := json.Unmarshal(value, &turns); err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		started, err := time.Parse(`"3:04 pm on 2 January, 2006"`, string(s.Conversation[key+"_date_time"]))
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		transcript := Transcript{Title: "D" + number[1], StartedAt: Moment{started}}
		for _, turn := range turns {
			transcript.Messages = append(transcript.Messages, Line{Role: "user", Content: Content(turn.Speaker + ": " + turn.Text)})
		}
		all = append(all, transcript)
	}
	slices.SortFunc(all, func(a, b Transcript) int { return strings.Compare(a.Title, b.Title) })
	return all
}

// tally counts questions, and those with one, or all, of their evidence's sessions among the top three.
type tally struct{ asked, one, all int }

// measureRecall searches each conversation apart, with each question as it is. It leaves out
// the questions that name no evidence, and the adversarial ones, which have no answer.
func measureRecall(t testing.TB, path string) (total tally) {
	const adversarial = 5
	var samples []sample
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &samples)
	}
	if err != nil {
		t.Fatal(err)
	}
	evidence := regexp.MustCompile(`D:?0*(\d+):`)
	for _, s := range samples {
		x := indexOf(t)
		if _, err := x.Import(t.Context(), scope, s.transcripts(t)); err != nil {
			t.Fatal(err)
		}
		for _, q := range s.Questions {
			wanted := map[string]bool{}
			for _, cited := range evidence.FindAllStringSubmatch(strings.Join(q.Evidence, " "), -1) {
				wanted["D"+cited[1]] = true
			}
			if len(wanted) == 0 || q.Category == adversarial {
				continue
			}
			hits, err := x.Search(t.Context(), scope, Search{Query: q.Question, Limit: 3})
			if err != nil {
				t.Fatal(err)
			}
			found := len(slices.DeleteFunc(hits, func(hit Hit) bool { return !wanted[hit.Title] }))
			total.asked++
			total.one += min(found, 1)
			total.all += found / len(wanted)
			if found == 0 && testing.Verbose() {
				fmt.Fprintln(t.Output(), "missed:", q.Question)
			}
		}
	}
	return total
}

func BenchmarkTopThreeRecall(b *testing.B) {
	path := os.Getenv("LOCOMO_FILE")
	if path == "" {
		b.Skip("set LOCOMO_FILE to the absolute path of a file in LoCoMo's format")
	}
	var total tally
	for b.Loop() {
		total = measureRecall(b, path)
	}
	b.ReportMetric(float64(total.asked), "questions")
	b.ReportMetric(100*float64(total.one)/float64(total.asked), "%-one-session")
	b.ReportMetric(100*float64(total.all)/float64(total.asked), "%-all-sessions")
}

func TestRecallIsCountedByQuestion(t *testing.T) {
	if got, want := measureRecall(t, "testdata/conversations.json"), (tally{asked: 5, one: 3, all: 2}); got != want {
		t.Errorf("tally = %+v, want %+v", got, want)
	}
}
