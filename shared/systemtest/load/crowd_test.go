package load

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/app/lambdafn"
	"talaria/shared/app/scheduler"
	"talaria/shared/model/modeltest"
	"talaria/shared/store"
	"talaria/shared/store/embedded"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

const fewWorkers = 3

// crowded is an agent with three workers. Asked to, it starts three subagents, and those and all else run commands for ever.
type crowded struct {
	*agenttest.World
	// commands counts those of subagents.
	commands atomic.Int64
}

func (c *crowded) script(r modeltest.Request) modeltest.Reply {
	reply := modeltest.Call("work", `{"who":"other"}`)
	switch first := r.Messages[0].Text; {
	case strings.HasSuffix(first, "delegate"):
		return modeltest.Call("delegate_task", `{"tasks":[{"goal":"subtask"},{"goal":"subtask"},{"goal":"subtask"}]}`)
	case strings.Contains(first, "subtask"):
		reply = modeltest.Call("work", `{"who":"subagent"}`)
	}
	reply.Delay = 5 * time.Second
	return reply
}

type workInput struct {
	Who string `json:"who"`
}

func (c *crowded) work(_ context.Context, _ tool.Call, in workInput) (tool.Result, error) {
	if in.Who == "subagent" {
		c.commands.Add(1)
	}
	return tool.Result{Text: "done"}, nil
}

// fifo hands out doorbells as SQS does to Lambda: oldest first, one of a lane at a time, to a bounded number of workers.
type fifo struct {
	mu      sync.Mutex
	waiting []store.Doorbell
	busy    []string
}

func (q *fifo) Ring(_ context.Context, bell store.Doorbell) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, bell)
	return nil
}

func (q *fifo) serve(ctx context.Context, work lambdafn.Work) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		q.mu.Lock()
		if i := slices.IndexFunc(q.waiting, func(b store.Doorbell) bool { return !slices.Contains(q.busy, b.Lane(fewWorkers)) }); i >= 0 {
			bell := q.waiting[i]
			q.waiting, q.busy = slices.Delete(q.waiting, i, i+1), append(q.busy, bell.Lane(fewWorkers))
			q.mu.Unlock()
			_ = work(ctx, bell) // It fails only as the test ends.
			q.mu.Lock()
			q.busy = slices.DeleteFunc(q.busy, func(lane string) bool { return lane == bell.Lane(fewWorkers) })
		}
		q.mu.Unlock()
	}
}

// withFewWorkers tells a story on the embedded queue, and on the workers of a new AWS account.
func withFewWorkers(t *testing.T, story func(*testing.T, *crowded)) {
	for _, where := range []string{"embedded", "lambda"} {
		t.Run(where, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, err := embedded.Open(filepath.Join(t.TempDir(), "talaria.db"))
				must(t, err)
				defer db.Close()
				c, queue, log, st := &crowded{}, &fifo{}, slog.New(slog.DiscardHandler), db.Store
				errands := store.Errands{Queue: queue, Table: st.Table, Workers: fewWorkers}
				if where == "lambda" {
					st.Queue = errands
				}
				c.World = agenttest.New(t, agenttest.Setup{
					Script: c.script, Env: map[string]string{"TEST_ALLOWED_USERS": "member"}, Tools: []tool.Tool{tool.New(tool.Tool{Name: "work"}, c.work)},
					Options: func(o *agent.Options) { st.Secrets = o.Store.Secrets; o.Store = st },
				})
				ctx, stop := context.WithCancel(t.Context())
				var servers sync.WaitGroup
				defer servers.Wait()
				defer stop()
				handlers := embedded.Handlers{Doorbell: c.Host.Work, Errand: c.Host.Attend, Alarm: scheduler.New(st, log).Alarm, Workers: fewWorkers}
				servers.Go(func() { _ = db.Serve(ctx, handlers) })
				for range fewWorkers {
					servers.Go(func() { queue.serve(ctx, lambdafn.WithErrands(errands, log, c.Host.Work, c.Host.Attend)) })
				}
				story(t, c)
			})
		})
	}
}

func (c *crowded) say(person, text string, thenWait time.Duration) {
	c.Send(c.Input(person, text))
	time.Sleep(thenWait)
	synctest.Wait()
}

func (c *crowded) count(text string) int {
	return strings.Count(strings.Join(c.Chat.Texts(), "\n"), text)
}

func (c *crowded) startJobs(count int) {
	for n := range count {
		c.say("owner", fmt.Sprint("/cron add in 1m topic", n), 100*time.Millisecond)
	}
	time.Sleep(61 * time.Second)
}

func TestStopReachesSubagentsWithinTwoSecondsWhenEveryWorkerIsBusy(t *testing.T) {
	withFewWorkers(t, func(t *testing.T, c *crowded) {
		c.startJobs(5)
		c.say("owner", "delegate", 13700*time.Millisecond)
		c.say("owner", "/stop", 2*time.Second)
		ran := c.commands.Load()
		if c.count("Stopped.") != 1 || ran == 0 {
			t.Fatalf("after %d commands the chat shows %q", ran, c.Chat.Texts())
		}
		if time.Sleep(5 * time.Minute); c.commands.Load() > ran {
			t.Errorf("subagents ran %d more commands", c.commands.Load()-ran)
		}
	})
}

func TestCommandsAndRemindersDoNotWaitWhenEveryWorkerIsBusy(t *testing.T) {
	withFewWorkers(t, func(t *testing.T, c *crowded) {
		c.say("owner", "/cron remind in 1m Stretch", 0)
		c.say("member", "/cron remind in 1m Drink", 50*time.Second)
		for n := range 2 * fewWorkers {
			c.say(fmt.Sprint("person", n), "work", 100*time.Millisecond)
		}
		if c.say("owner", "/status", time.Second); c.count("Model") != 1 {
			t.Errorf("a second after /status the chats show %q", c.Chat.Texts())
		}
		// A member's reminder takes two errands, since their access is checked first.
		if time.Sleep(11 * time.Second); c.count("Stretch") != 2 || c.count("Drink") != 2 {
			t.Errorf("want each reminder confirmed and sent, but the chats show %q", c.Chat.Texts())
		}
	})
}

func TestAChatDoesNotWaitBehindJobs(t *testing.T) {
	withFewWorkers(t, func(t *testing.T, c *crowded) {
		c.startJobs(10)
		c.say("member", "my turn", 100*time.Millisecond)
		if !slices.ContainsFunc(c.Model.Requests(), func(r modeltest.Request) bool { return strings.HasSuffix(r.Last().Text, "my turn") }) {
			t.Error("the message has not reached the model")
		}
	})
}
