package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/recall"
	"talaria/shared/state/schedule"
	"talaria/shared/state/skill"
	"talaria/shared/store"
)

// A hoard stores the numbered one of its kind.
type hoard func(b *testing.B, a *agent.Agent, n int)

func ownerScope() string { return conversation.PersonScope(conversation.OwnerPerson) }

func pastSession(b *testing.B, a *agent.Agent, n int) {
	session := recall.Transcript{Title: fmt.Sprint("Session ", n), StartedAt: recall.Moment{Time: time.Now().Add(-time.Duration(n+1) * time.Hour)}}
	for i := range 20 {
		text := strings.Repeat(fmt.Sprintf("topic%d point%d ", n, i), 10)
		session.Messages = append(session.Messages, recall.Line{Role: []string{"user", "assistant"}[i%2], Content: recall.Content(text)})
	}
	_, err := a.Recall.Import(b.Context(), ownerScope(), []recall.Transcript{session})
	must(b, err)
}

func savedSkill(b *testing.B, a *agent.Agent, n int) {
	name := fmt.Sprintf("task-%04d", n)
	_, err := a.Skills.Write(b.Context(), skill.Edit{
		Scope: ownerScope(), Name: name, From: skill.Provenance{Author: skill.Person},
		Apply: func(files skill.Files) error {
			files[skill.MainFile] = fmt.Appendf(nil, "---\nname: %s\ndescription: %s\n---\nDo the steps.\n", name, strings.Repeat("How to do a task well. ", 6))
			return nil
		},
	})
	must(b, err)
}

func dailyJob(b *testing.B, a *agent.Agent, n int) {
	scene := conversation.Scene{Input: conversation.Input{
		Sender:  conversation.Sender{Person: conversation.OwnerPerson, Role: conversation.Owner},
		Profile: conversation.Profile{Kind: conversation.Terminal, Scope: ownerScope()},
	}}
	job, err := a.Jobs.Compose(b.Context(), scene, fmt.Sprint(n), schedule.Draft{Schedule: new("0 9 * * *"), Prompt: new(fmt.Sprint("Report on topic ", n))})
	must(b, err)
	_, err = a.Jobs.Create(b.Context(), job)
	must(b, err)
}

// neighbour is another agent, with a past session, a skill and a job.
func neighbour(b *testing.B, a *agent.Agent, n int) {
	name := fmt.Sprint("agent", n)
	must(b, config.SaveFiles(b.Context(), a.Store.Table, name, config.Files{}))
	_, keyErr := skill.EnsureKey(b.Context(), a.Store.Secrets, name)
	must(b, keyErr)
	other, err := agent.NewHost(agent.Options{
		Store: a.Store, Configs: config.NewStored(a.Store, store.Inbound, store.Private), Lambda: true, Log: a.Log, Cache: b.TempDir(),
	}).Agent(b.Context(), name)
	must(b, err)
	for _, keep := range []hoard{pastSession, savedSkill, dailyJob} {
		keep(b, other, n)
	}
}

// grown is a bot with so much stored, and what its turns took.
type grown struct {
	*rig
	firstMillis, firstRequests, laterMillis, laterRequests samples
}

func grow(b *testing.B, keep hoard, count int) *grown {
	r := newRig(b, newInstantModel(b, "", ""))
	a, err := r.host.Agent(b.Context(), config.MainAgent)
	must(b, err)
	for n := range count {
		keep(b, a, n)
	}
	r.ask(b)
	return &grown{rig: r}
}

// session takes a first turn on a new worker, which builds the prompt, and then a second.
func (g *grown) session(b *testing.B) {
	g.say(b, "/new")
	g.restart(b)
	first, later := g.ask(b), g.ask(b)
	g.firstMillis, g.firstRequests = append(g.firstMillis, millis(first.whole)), append(g.firstRequests, float64(first.requests))
	g.laterMillis, g.laterRequests = append(g.laterMillis, millis(later.whole)), append(g.laterRequests, float64(later.requests))
}

// BenchmarkTenTimesTheData compares turns beside 100 and 1,000 of each kind. A hundred skills already fill the prompt's index.
func BenchmarkTenTimesTheData(b *testing.B) {
	const sessionsInARound = 10
	for _, tc := range []struct {
		name string
		keep hoard
	}{{"history", pastSession}, {"skills", savedSkill}, {"jobs", dailyJob}, {"agents", neighbour}} {
		b.Run(tc.name, func(b *testing.B) {
			small, large := grow(b, tc.keep, 100), grow(b, tc.keep, 1000)
			for b.Loop() {
				for range sessionsInARound {
					small.session(b)
					large.session(b)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(small.firstMillis.median(), "first-ms")
			b.ReportMetric(small.laterMillis.median(), "later-ms")
			atMost(b, "growth of a first turn's time", large.firstMillis.median()/small.firstMillis.median(), 1.5)
			atMost(b, "growth of a first turn's requests", large.firstRequests.median()/small.firstRequests.median(), 1.5)
			atMost(b, "growth of a later turn's time", large.laterMillis.median()/small.laterMillis.median(), 1.5)
			atMost(b, "growth of a later turn's requests", large.laterRequests.median()/small.laterRequests.median(), 1.5)
		})
	}
}
