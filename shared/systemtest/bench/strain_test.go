package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/config"
	"talaria/shared/state/schedule"
)

func jobAt(b *testing.B, a *agent.Agent, at time.Time, prompt string, reminder bool) {
	draft := schedule.Draft{Schedule: new(at.Format(time.RFC3339)), Prompt: &prompt, NoAgent: &reminder}
	if reminder {
		draft.Deliver = new(fmt.Sprint("telegram:", ownerAccount))
	}
	job, err := a.Jobs.Compose(b.Context(), schedule.Terminal(), prompt, draft)
	must(b, err)
	_, err = a.Jobs.Create(b.Context(), job)
	must(b, err)
}

// BenchmarkCrowdedServer times one more person while 200 chats, and 40 jobs of a hosted agent, wait on a model that takes 5 s.
func BenchmarkCrowdedServer(b *testing.B) {
	const chats, jobs, newcomer, asker = 200, 40, 1200, 1201
	binary := build(b, "talaria/cmd/talaria")
	var answered, status, reminded, peak samples
	for b.Loop() {
		model := newInstantModel(b, "", "")
		model.delay = 5 * time.Second
		s := newServed(b, binary, model, chats+2, 1)
		main, hosted := s.agent(b, config.MainAgent), s.agent(b, "agent0")
		start := time.Now().Truncate(time.Second).Add(4 * time.Second)
		due := start.Add(3 * time.Second)
		for n := range jobs {
			jobAt(b, hosted, start, fmt.Sprint("Report on topic ", n), false)
		}
		jobAt(b, main, due, "Stretch", true)
		time.Sleep(time.Until(start))
		for n := range int64(chats) {
			s.post(b, 1000+n, "ping")
		}
		reminder, reply, report := s.arrival(b, ownerAccount, "Stretch"), s.arrival(b, newcomer, answer), s.arrival(b, asker, "Model")
		time.Sleep(time.Until(due))
		fmt.Printf("%s: %d calls wait on the model\n", b.Name(), model.waiting.Load())
		asked := time.Now()
		s.post(b, newcomer, "ping")
		s.post(b, asker, "/status")
		answered, status = append(answered, (<-reply).Sub(asked).Seconds()), append(status, (<-report).Sub(asked).Seconds())
		reminded = append(reminded, (<-reminder).Sub(due).Seconds())
		s.telegram.Wait(b, "every answer", func() bool { return len(s.telegram.Containing(answer)) > chats })
		peak = append(peak, s.peakMegabytes(b))
		s.stop()
	}
	b.ReportMetric(0, "ns/op")
	atMost(b, "a new message's answer, in seconds,", answered.median(), 6)
	atMost(b, "/status, in seconds,", status.median(), 1)
	atMost(b, "a reminder's delay, in seconds,", reminded.median(), 1)
	atMost(b, "peak memory, in MB,", peak.median(), 300)
}

// BenchmarkIdleAgents compares the processor time of a turn, and of all that follows it, alone and beside 200 agents that do nothing.
func BenchmarkIdleAgents(b *testing.B) {
	const turns = 50
	binary, model := build(b, "talaria/cmd/talaria"), newInstantModel(b, "", "")
	alone, crowded := newServed(b, binary, model, 0, 0), newServed(b, binary, model, 0, 200)
	measure := func(s *served) float64 {
		s.turn(b, "/new")
		before := s.cpu(b)
		for range turns {
			s.turn(b, "ping")
		}
		return millis(s.cpu(b)-before) / turns
	}
	measure(alone)
	measure(crowded)
	var few, many samples
	for b.Loop() {
		few, many = append(few, measure(alone)), append(many, measure(crowded))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few.median(), "alone-cpu-ms")
	atMost(b, "growth of a turn's processor time", many.median()/few.median(), 1.5)
}

// BenchmarkStoredPerTurn weighs the database after 5,000 turns of 0.5 kB in one chat, with their reviews and summaries.
func BenchmarkStoredPerTurn(b *testing.B) {
	const turnsInARound = 1000
	s, turns := newServed(b, build(b, "talaria/cmd/talaria"), newInstantModel(b, "", ""), 0, 0), 0
	for b.Loop() {
		for range turnsInARound {
			turns++
			s.turn(b, fmt.Sprint("Note ", turns, strings.Repeat(" and so on", 50)))
		}
	}
	s.stop()
	file, err := os.Stat(s.home.Database())
	must(b, err)
	b.ReportMetric(0, "ns/op")
	atMost(b, "the size of a turn, in kB,", float64(file.Size())/float64(turns)/1000, 8)
}
