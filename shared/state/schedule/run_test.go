package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
)

func TestATriggerThatComesTwiceRunsOnce(t *testing.T) {
	world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
		w.Ask(`/cron add "0 8 * * *" news`)
		job := allJobs(t, w)[0]
		w.Pass(50 * time.Minute)
		contains(t, w.Ask("/cron run news"), "the result")
		time.Sleep(10 * time.Minute)
		for range 2 {
			must(t, w.Agent().Jobs.Fire(t.Context(), job.ID))
		}
		next, _ := w.Store.NextTimer()
		if w.Store.TakeAlarms(time.Now()); !next.Equal(time.Now()) {
			t.Errorf("the first timer was for %s", next)
		}
		next, _ = w.Store.NextTimer()
		equal(t, "the next timer, before the run has begun", time.Until(next), 24*time.Hour)
		equal(t, "sent", during(w, time.Hour), "the result")
		equal(t, "history", history(t, w, job), "ok|ok, run by hand")
		contains(t, lastPrompt(w), "last time:]\nthe result", "news")
	})
}

func TestAJobThatIsStoppedAfterItsTriggerDoesNotRun(t *testing.T) {
	for _, removed := range []bool{false, true} {
		world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
			w.Ask("/cron add every 1h news")
			jobs, job := w.Agent().Jobs, allJobs(t, w)[0]
			time.Sleep(time.Hour)
			must(t, jobs.Fire(t.Context(), job.ID))
			_, err := jobs.Pause(t.Context(), job.ID)
			if must(t, err); removed {
				must(t, jobs.Remove(t.Context(), job.ID))
			}
			equal(t, "sent", during(w, 5*time.Hour), "")
			equal(t, "model calls", len(w.Model.Requests()), 0)
			if !removed {
				equal(t, "history", history(t, w, job), "cancelled")
				w.Ask("/cron resume news")
				equal(t, "after resuming", during(w, time.Hour), "the result")
			}
		})
	}
}

func TestAFinishingRunCannotBringItsJobBack(t *testing.T) {
	world(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Status: 400, Error: "no", Delay: time.Minute})}, func(t *testing.T, w *agenttest.World) {
		w.Ask("/cron add every 1h news")
		id := allJobs(t, w)[0].ID
		time.AfterFunc(time.Hour+time.Second, func() { equal(t, "removing", w.Agent().Jobs.Remove(t.Context(), id), nil) })
		equal(t, "sent", during(w, 3*time.Hour), "")
		equal(t, "model calls, jobs and due items", fmt.Sprint(len(w.Model.Requests()), len(allJobs(t, w)), len(w.Overdue())), "1 0 0")
	})
}

func TestDowntimeGivesOneLateCatchUp(t *testing.T) {
	world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
		w.Ask(`/cron add "0 * * * *" news`)
		w.Pass(115 * time.Minute)
		w.Ask("/cron remind today at 9 Dentist")
		time.Sleep(5*time.Hour + 5*time.Minute)
		w.Store.TakeAlarms(time.Now())
		before := len(w.Chat.Texts())
		w.Sweep()
		sent := w.Chat.Texts()[before:]
		equal(t, "messages", len(sent), 2)
		contains(t, strings.Join(sent, "|"), "Dentist\n\n(Sent late: this was due on Monday 4 January 2027, 09:00.)", "the result\n\n(Late catch-up")
		equal(t, "history", history(t, w, allJobs(t, w)[0]), "ok, late|missed: 5 skipped|ok")
	})
}

func TestASlowJobDoesNotHoldUpAQuickOne(t *testing.T) {
	script := func(r modeltest.Request) modeltest.Reply {
		if strings.HasSuffix(r.Last().Text, "slow") {
			return modeltest.Reply{Text: strings.Repeat("slow ", 15), Pace: 30 * time.Second}
		}
		return modeltest.Reply{Text: "quick"}
	}
	world(t, agenttest.Setup{Script: script}, func(t *testing.T, w *agenttest.World) {
		w.Ask("/cron add in 59m slow")
		w.Ask("/cron add in 60m quick")
		go w.Pass(59 * time.Minute)
		time.Sleep(time.Hour)
		equal(t, "on time", during(w, 0), "quick")
		time.Sleep(15 * time.Minute)
		contains(t, strings.Join(w.Chat.Texts(), "|"), "quick|⏰ **slow**\n\nslow slow")
	})
}

func TestEachResultReachesOnlyItsOwnChat(t *testing.T) {
	script := obedient(func(r modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "result " + r.Last().Text[len(r.Last().Text)-1:]}
	})
	members := map[string]string{"TEST_ALLOWED_USERS": "bob,cy", "TEST_GROUP_ALLOWED_CHATS": "team"}
	world(t, agenttest.Setup{Script: script, Env: members}, func(t *testing.T, w *agenttest.World) {
		topic := w.Input("ann", "/cron add in 1h A")
		topic.From = messaging.Address{Platform: agenttest.PlatformName, Chat: "team", Thread: "12", Group: true}
		topic.Profile = conversation.Profile{Kind: conversation.Group, Scope: conversation.GroupScope("team")}
		w.Send(topic)
		w.AskAs("bob", "/cron add in 1h B")
		w.Pass(time.Hour)
		reached := map[string]string{}
		for _, message := range w.Chat.Messages()[2:] {
			reached[message.To.Chat+"/"+message.To.Thread] += heading.ReplaceAllString(message.Piece.Plain, "")
		}
		equal(t, "results", fmt.Sprint(reached), "map[bob/:result B team/12:result A]")
		live := w.Ask(`{"action":"list"}`)
		contains(t, live, `"jobs":[]`)
	})
}

func TestOnlyAFailedDeliveryIsRetried(t *testing.T) {
	world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
		w.Ask("/cron add every 1d news")
		job, fault := allJobs(t, w)[0], channel.ErrUnavailable
		w.Chat.Fault = func(channel.Outgoing) (bool, error) { return fault == nil, fault }
		w.Pass(24*time.Hour + time.Minute)
		equal(t, "history", history(t, w, job), "ok, delivery to test:owner failed and is being retried")
		fault = nil
		contains(t, during(w, 2*time.Hour), "the result")
		equal(t, "model calls", len(w.Model.Requests()), 1)
		fault = channel.ErrRejected
		w.Pass(24 * time.Hour)
		equal(t, "history", history(t, w, job), "ok, delivery to test:owner failed: rejected|ok")
	})
}

func TestAReplyToAResultHasItInContext(t *testing.T) {
	world(t, agenttest.Setup{Script: obedient(modeltest.Say("1. Figs\n2. Plums\n3. Pears"))}, func(t *testing.T, w *agenttest.World) {
		w.Ask("hello")
		w.Ask("/cron add in 1h digest")
		w.Pass(time.Hour)
		w.Ask("more on number 2") // The stand-in fails the test if the roles are out of order.
		contains(t, string(w.Model.Requests()[2].Body), "2. Plums", "more on number 2")
	})
}

func TestOnlyTheMarkAloneIsSilent(t *testing.T) {
	for answer, silent := range map[string]bool{
		"[SILENT]\n": true, "**[silent]**": true, "Nothing new.\n[SILENT]": true, "The log says [SILENT] mode is on.": false,
	} {
		world(t, agenttest.Setup{Script: modeltest.Say(answer)}, func(t *testing.T, w *agenttest.World) {
			w.Ask("/cron add in 1h look")
			want := map[bool]string{true: "/silent", false: answer + "/ok"}[silent]
			equal(t, "sent and recorded", during(w, time.Hour)+"/"+history(t, w, allJobs(t, w)[0]), want)
		})
	}
}

func TestRepeatedFailuresAlertOnceAndPause(t *testing.T) {
	world(t, agenttest.Setup{Script: modeltest.Sequence(modeltest.Reply{Status: 400, Error: "broken"})}, func(t *testing.T, w *agenttest.World) {
		w.Ask("/cron add every 1h news")
		sent := during(w, 24*time.Hour)
		contains(t, sent+fmt.Sprint(w.Chat.Messages()[1].Buttons), "paused", "5 times in a row", "/cron resume")
		equal(t, "messages after the first", strings.Count(sent, "|"), 0)
		equal(t, "failed runs", strings.Count(history(t, w, allJobs(t, w)[0]), "failed: "), 5)
		equal(t, "items left due", len(w.Overdue()), 0)
	})
}

func TestARunGetsItsSkillsToolsetsAndModel(t *testing.T) {
	world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
		skills, err := w.Agent().Skills.List(t.Context(), "person:owner")
		must(t, err)
		name, jobs := skills[0].Name, w.Agent().Jobs
		draft := schedule.Draft{Schedule: new("in 1h"), Skills: &[]string{name}, Toolsets: &[]string{"todo"}, Model: new("custom:cheap")}
		job, err := jobs.Compose(t.Context(), schedule.Terminal(), "k", draft)
		must(t, err)
		_, err = jobs.Create(t.Context(), job)
		must(t, err)
		w.Pass(time.Hour)
		request := w.Model.Requests()[0]
		contains(t, request.Last().Text, "name: "+name)
		equal(t, "model", request.Model, "cheap")
		tools := fmt.Sprint(request.Tools)
		equal(t, "has todo and memory", fmt.Sprint(strings.Contains(tools, "{todo "), strings.Contains(tools, "{memory ")), "true false")
	})
}

func TestAMissingSkillIsReportedWithNoModelCall(t *testing.T) {
	world(t, agenttest.Setup{}, func(t *testing.T, w *agenttest.World) {
		w.Ask(`{"action":"create","schedule":"daily at 9","prompt":"Go","skills":["absent"]}`)
		contains(t, during(w, 3*time.Hour), `skill "absent" could not be loaded`)
		equal(t, "model calls", len(w.Model.Requests()), 2)
	})
}

func TestOnlyTheLatestResultsAreKept(t *testing.T) {
	world(t, agenttest.Setup{YAML: "cron: {output_retention: 2}"}, func(t *testing.T, w *agenttest.World) {
		kept := func() (names []string) {
			blobs, err := w.Store.Blobs.List(t.Context(), "main/jobs/")
			must(t, err)
			for _, blob := range blobs {
				names = append(names, blob.Name[strings.LastIndex(blob.Name, "T"):])
			}
			return names
		}
		w.Ask("/cron add every 1h news")
		w.Pass(4 * time.Hour)
		equal(t, "kept", fmt.Sprint(kept()), "[T100000Z.md T110000Z.md]")
		w.Ask("/cron remove news")
		equal(t, "kept after removal", len(kept()), 0)
	})
}

func TestAResultCarriesItsJobsName(t *testing.T) {
	for want, job := range map[string]schedule.Job{
		"⏰ **Morning news**\n\nCall Mum": {Name: "Morning news"},
		"⏰ **a\\*b\\[c**\n\nCall Mum":    {Name: "a*b[c"},
		"⏰ **Family**: Call Mum":         {Name: "Family", NoAgent: true},
		"⏰ Reminder: Call Mum":           {Name: "call mum", NoAgent: true},
	} {
		equal(t, "the message", job.Headed("Call Mum"), want)
	}
}
