package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"talaria/shared/channel"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/conversation"
)

var full = flag.Bool("full", false, "send 1,000 messages over 50 chats in the load test")

const loadSettings = `
display: {busy_input_mode: queue, streaming: false, tool_progress: "off"}
background_review_probability: 0
model_prices: {"custom:test": {input: 0.01, output: 0.01}}`

var messageID = regexp.MustCompile(`chat\d+_message\d+`)

func idOf(chat, number int) string { return fmt.Sprintf("chat%d_message%d", chat, number) }

// storm is what goes wrong under load, and counts the side effects. It is seeded, but the order of its throws is not.
type storm struct {
	mu      sync.Mutex
	random  *rand.Rand
	counts  map[string]int
	effects map[string]int
	// throttling is how many more calls the present burst turns away.
	throttling int
}

func (s *storm) oneIn(n int, fault string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	hit := s.random.IntN(n) == 0
	if hit {
		s.counts[fault]++
	}
	return hit
}

// throttle comes in bursts, some of which outlast the SDK's own retries.
func (s *storm) throttle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.throttling == 0 && s.random.IntN(300) == 0 {
		s.throttling = 1 + s.random.IntN(12)
	}
	if s.throttling == 0 {
		return false
	}
	s.throttling--
	s.counts["storage throttled"]++
	return true
}

// script has one side effect for each message, and then answers with its id.
func (s *storm) script(r modeltest.Request) modeltest.Reply {
	var id string
	for _, message := range r.Messages {
		if message.Role == model.User {
			id = messageID.FindString(message.Text)
		}
	}
	reply := modeltest.Reply{Text: "answer " + id + "."}
	if r.Last().Role == model.User {
		reply = modeltest.Call("ha_call_service", fmt.Sprintf(`{"domain":"light","service":"toggle","entity_id":"light.%s"}`, id))
	}
	if s.oneIn(30, "model failed") {
		reply = modeltest.Reply{Status: http.StatusServiceUnavailable, Error: "overloaded"}
	}
	reply.Cut = s.oneIn(50, "stream cut")
	return reply
}

// ServeHTTP plays the Home Assistant in which the side effects happen.
func (s *storm) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A call that a kill cut short names no light.
	s.mu.Lock()
	defer s.mu.Unlock()
	if id := messageID.Find(body); id != nil {
		s.effects[string(id)]++
	}
	fmt.Fprint(w, "[]")
}

// strike may kill the workers that are running, or spoil the next send.
func (s *storm) strike(w *world, killOneIn int) {
	if _, running := w.Invocations("worker"); running > 0 && s.oneIn(killOneIn, "workers killed") {
		w.Kill("worker")
	}
	for name, fault := range map[string]telegramtest.Fault{
		"send limited": {Status: http.StatusTooManyRequests, RetryAfter: 1}, "send got 502": {Status: http.StatusBadGateway},
		"send dropped": {Hangup: true}, "send unconfirmed": {Applied: true, Hangup: true},
	} {
		if s.oneIn(40, name) {
			w.telegram.Fail("sendMessage", fault)
		}
	}
}

func TestNothingIsLostReorderedOrRepeatedUnderLoadAndFaults(t *testing.T) {
	chats, perChat, killOneIn := 3, 4, 3
	if *full {
		chats, perChat, killOneIn = 50, 20, 20
	}
	s := &storm{random: rand.New(rand.NewPCG(1, 2)), counts: map[string]int{}, effects: map[string]int{}}
	house := httptest.NewServer(s)
	defer house.Close()
	var users []string
	for chat := range chats {
		users = append(users, fmt.Sprint(owner+chat))
	}
	w := launch(t, setup{script: s.script, yaml: loadSettings, throttle: s.throttle, env: map[string]string{
		"TELEGRAM_ALLOWED_USERS": strings.Join(users, ","), "HASS_URL": house.URL, "HASS_TOKEN": "a-token-for-the-stand-in",
	}})
	began := time.Now()
	stopSweeping := w.keepSweeping()
	var people sync.WaitGroup
	var offered atomic.Int64
	talking := make(chan struct{}, 5)
	for chat := range chats {
		people.Go(func() {
			talking <- struct{}{}
			defer func() { <-talking }()
			for number := range perChat {
				w.insist(s, telegramtest.Text(int64(1+chat*perChat+number), int64(owner+chat), "/queue "+idOf(chat, number)))
				// Two messages in three come before the last is answered.
				if number%3 == 2 {
					w.await(idOf(chat, number), func() { s.strike(w, killOneIn) })
				}
				s.strike(w, killOneIn)
				if count := offered.Add(1); count%100 == 0 {
					t.Logf("%d messages sent and %d answers after %s", count, len(w.telegram.Containing("answer ")), time.Since(began).Round(time.Second))
				}
			}
		})
	}
	people.Wait()
	w.drain()
	stopSweeping()

	undelivered, err := (&conversation.Store{Agent: config.MainAgent, Store: w.store}).Undelivered(t.Context(), "")
	must(t, err)
	for _, reply := range undelivered {
		t.Errorf("a reply was given up on: %+v", reply)
	}
	answers := 0
	for chat := range chats {
		answers += w.checkChat(chat, perChat)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, times := range s.effects {
		if times > 1 {
			t.Errorf("the side effect of %s ran %d times", id, times)
		}
	}
	if total := chats * perChat; answers < total*2/3 || len(s.effects) < total/2 {
		t.Error("too few turns came through for the run to show anything")
	}
	invocations, _ := w.Invocations("worker")
	t.Logf("%d messages in %s: %d answers, %d replies given up on, %d marked, %d side effects, %d invocations of the worker; faults: %v",
		chats*perChat, time.Since(began).Round(time.Second), answers, len(undelivered), len(w.telegram.Containing(channel.RepeatMark)), len(s.effects), invocations, s.counts)
}

// insist delivers an update as Telegram does: until it is acknowledged, and at times once more.
func (w *world) insist(s *storm, update telegramtest.Update) {
	for began := time.Now(); time.Since(began) < 5*time.Minute; time.Sleep(time.Second) {
		response, err := http.DefaultClient.Do(update.Request(w.t, w.hookURL))
		if err != nil {
			w.t.Logf("%s: %v", update.Text, err)
			continue
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			w.t.Logf("%s: %s", update.Text, response.Status)
		} else if !s.oneIn(20, "update doubled") {
			return
		}
	}
	w.t.Errorf("%s was never acknowledged", update.Text)
}

// await gives an answer a while to come, and does something meanwhile.
func (w *world) await(id string, meanwhile func()) {
	time.Sleep(rand.N(200 * time.Millisecond))
	meanwhile()
	for began := time.Now(); time.Since(began) < 20*time.Second && len(w.telegram.Containing("answer "+id+".")) == 0; {
		time.Sleep(100 * time.Millisecond)
	}
}

// keepSweeping sweeps far more often than a stack does, so that a lost doorbell costs the test seconds.
func (w *world) keepSweeping() (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	event, every := sample(w.t, "scheduler-sweep.json"), 5*time.Second
	if *full {
		every = 30 * time.Second
	}
	var sweeper sync.WaitGroup
	sweeper.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(every):
				_, _ = w.Invoke(ctx, "scheduler", event) // The next one makes up for a fault.
			}
		}
	})
	return func() { cancel(); sweeper.Wait() }
}

// drain waits until no conversation has anything unfinished, for as long as replies keep coming.
func (w *world) drain() {
	for sent, moved := 0, time.Now(); time.Since(moved) < 5*time.Minute; time.Sleep(time.Second) {
		if now := len(w.telegram.Messages()); now > sent {
			sent, moved = now, time.Now()
			continue
		}
		due, err := w.store.Table.Due(w.t.Context(), time.Now().Add(time.Hour))
		must(w.t, err)
		if len(due) == 0 {
			return
		}
	}
	w.t.Error("work is unfinished, and nothing has been sent for five minutes")
}

// checkChat wants the answers in order, any further copy marked, and an explanation for each that is missing.
func (w *world) checkChat(chat, sent int) (answers int) {
	var ids []string
	for number := range sent {
		ids = append(ids, idOf(chat, number))
	}
	last, explained := -1, 0
	for _, message := range w.telegram.Messages() {
		if message.Chat != int64(owner+chat) || strings.Contains(message.Text, "Queued:") || strings.Contains(message.Text, "try again shortly") {
			continue
		}
		switch number := slices.Index(ids, messageID.FindString(message.Text)); {
		case number < 0:
			explained++
			w.t.Logf("chat %d was told %q", chat, message.Text)
		case number > last:
			last = number
			answers++
		case number < last || !strings.Contains(message.Text, channel.RepeatMark):
			w.t.Errorf("chat %d got %q after the answer to message %d", chat, message.Text, last)
		}
	}
	if answers+explained < sent {
		w.t.Errorf("chat %d sent %d messages, and got %d answers and %d explanations", chat, sent, answers, explained)
	}
	return answers
}
