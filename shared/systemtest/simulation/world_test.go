package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"talaria/shared/app/scheduler"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/store/inmemory"
)

const (
	agentName  = "main"
	chat       = "person:owner"
	visibility = time.Minute
	sweepEvery = 15 * time.Minute
)

var quiet = slog.New(slog.DiscardHandler)

// A cast is the code under test.
type cast interface {
	work(context.Context, *worker, store.Doorbell) error
	attend(context.Context, *worker, store.Doorbell) error
	event(context.Context, *worker, store.Event) error
	// press picks the button that the person presses under a message, if any.
	press(channel.Outgoing) (command string)
	// check holds the finished run to the cast's own promises.
	check(*world)
}

type world struct {
	cast       cast
	store      *inmemory.Memory
	traits     channel.Traits
	pieceRunes int
	huge       string
	background sync.WaitGroup
	// schedule picks the fault for the n-th call. It is called under mu.
	schedule func(n int, name string) fault
	// sabotage weakens each write, to show that the checks can fail.
	sabotage func(*store.Write)
	// unbounded takes the ceiling off each counter, likewise.
	unbounded bool
	// unfenced lets workers overlap at any time, and not only once one has stalled.
	unfenced bool
	// crowded runs an errand for each doorbell, which meanwhile waits a round for its worker.
	crowded bool

	mu         sync.Mutex
	random     *rand.Rand
	calls      int
	faults     []string
	lastRead   map[string][]store.Item
	stored     string
	sent       []channel.Outgoing
	offered    map[string]bool
	accepted   []string
	effects    map[string]int
	modelCalls map[string]int
	violations []string
	// bursts lets messages make one turn. Otherwise each wants an answer of its own.
	bursts bool
	// running is when the latest worker of each conversation started, until it returns.
	running map[string]time.Time
	warm    []*worker
	active  int
	longest time.Duration
}

func newWorld(seed uint64) *world {
	return &world{
		cast: bareEngine{}, offered: map[string]bool{}, lastRead: map[string][]store.Item{},
		store: inmemory.New(), random: rand.New(rand.NewPCG(seed, 1)), traits: channel.Traits{Buttons: true}, pieceRunes: 30, huge: "small",
		schedule: func(int, string) fault { return none },
		effects:  map[string]int{}, modelCalls: map[string]int{}, running: map[string]time.Time{},
	}
}

func (w *world) pick(name string) (fault, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls++
	f := w.schedule(w.calls, name)
	if f != none {
		w.faults = append(w.faults, fmt.Sprintf("%s %d %s", name, w.calls, f))
	}
	return f, time.Duration(w.random.Int64N(int64(90 * time.Second)))
}

func (w *world) count(counts map[string]int, key string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts[key]++
	return counts[key]
}

func (w *world) violate(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func (w *world) show(message channel.Outgoing) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if message.Kind != messaging.Preview && !strings.Contains(w.stored, message.Piece.Plain) {
		w.violations = append(w.violations, fmt.Sprintf("%q was sent before it was stored", message.Piece.Plain))
	}
	w.sent = append(w.sent, message)
	// The person presses the button of each copy that they see.
	if command := w.cast.press(message); command != "" {
		w.send(fmt.Sprint("press ", len(w.sent)), command, 3*time.Hour)
	}
	return fmt.Sprint(len(w.sent))
}

// send has the person write after a while. It is called under mu.
func (w *world) send(id, text string, after time.Duration) {
	w.active++
	w.background.Go(func() { w.receive(id, text, after) })
}

// receive is the webhook, which the platform calls until it is acknowledged.
func (w *world) receive(id, text string, after time.Duration) {
	time.Sleep(after)
	w.mu.Lock()
	w.offered[id] = true
	w.mu.Unlock()
	input := conversation.Input{
		ID: id, Kind: conversation.Chat, Text: text, Sender: conversation.Sender{Person: "owner", Role: conversation.Owner},
		Alone: !w.bursts, From: messaging.Address{Platform: "chat", Chat: "1"}, Profile: conversation.Profile{Kind: conversation.Direct, Scope: chat},
	}
	if strings.HasPrefix(text, "/") {
		input.Kind = conversation.Command
	}
	for w.newWorker().conversations().Accept(context.Background(), chat, input) != nil {
		time.Sleep(time.Second)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active--
	if input.Kind == conversation.Chat {
		w.accepted = append(w.accepted, id)
	}
}

// enter counts a party as active. For a worker, it fails while another holds the conversation's doorbell.
func (w *world) enter(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if since, held := w.running[id]; held && !w.unfenced && time.Since(since) < visibility {
		return false
	}
	if id != "" {
		w.running[id] = time.Now()
	}
	w.active++
	return true
}

// invoke runs a function in a warm process if one is idle, and reports whether it came through.
func (w *world) invoke(function func(context.Context, *worker) error) bool {
	process := w.newWorker()
	w.mu.Lock()
	if len(w.warm) > 0 {
		process, w.warm = w.warm[0], w.warm[1:]
	}
	w.mu.Unlock()
	began := time.Now()
	ctx, cancel := context.WithTimeout(process.life, 15*time.Minute)
	defer cancel()
	err := function(ctx, process)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.longest = max(w.longest, time.Since(began))
	if !process.dead.Load() {
		w.warm = append(w.warm, process)
	}
	return err == nil && !process.dead.Load()
}

func (w *world) work(bell store.Doorbell) {
	began := time.Now()
	if !w.invoke(func(ctx context.Context, process *worker) error { return w.cast.work(ctx, process, bell) }) {
		time.Sleep(visibility)
		if f, _ := w.pick("redeliver"); f != lose {
			_ = w.store.Queue.Ring(context.Background(), bell)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active--
	if w.running[bell.Conversation].Equal(began) {
		delete(w.running, bell.Conversation)
	}
}

// attend runs an errand, which nothing keeps apart from a worker and nobody tries again.
func (w *world) attend(bell store.Doorbell) {
	w.invoke(func(ctx context.Context, process *worker) error { return w.cast.attend(ctx, process, bell) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active--
}

// trigger delivers a timer or an event, which may be lost, late or doubled. Like Lambda, it tries three times.
func (w *world) trigger(function func(context.Context, *worker) error) {
	f, delay := w.pick("trigger")
	copies := map[fault]int{lose: -1, double: 1}[f] + 1
	for range copies {
		w.enter("")
		w.background.Go(func() {
			if f == stallBefore {
				time.Sleep(10 * delay)
			}
			for try := 1; !w.invoke(function) && try < 3; try++ {
				time.Sleep(time.Minute)
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.active--
		})
	}
}

// unfinished lists what is due or will be, but for the housekeeping that is weeks away.
func (w *world) unfinished(by time.Time) []store.Key {
	keys, _ := w.store.Table.Due(context.Background(), by)
	return slices.DeleteFunc(keys, func(key store.Key) bool {
		_, kind, _ := key.Split()
		return key.Sort == "curator" || kind == conversation.ExpiryKind
	})
}

// run sends the messages, some seconds apart, and plays AWS until nothing is left to do.
func (w *world) run(messages ...string) {
	var after time.Duration
	w.mu.Lock()
	for _, text := range messages {
		w.send(text, text, after)
		after += time.Duration(w.random.Int64N(int64(8*time.Second))) + time.Millisecond
	}
	w.mu.Unlock()
	defer w.background.Wait()
	var waiting []store.Doorbell
	pause := 100 * time.Millisecond
	for start, swept := time.Now(), time.Now(); time.Since(start) < 72*time.Hour; {
		time.Sleep(pause)
		for _, alarm := range w.store.TakeAlarms(time.Now()) {
			w.trigger(func(ctx context.Context, p *worker) error {
				return scheduler.New(p.faultyStore(), quiet).Alarm(ctx, alarm)
			})
		}
		for _, event := range w.store.TakeEvents() {
			w.trigger(func(ctx context.Context, p *worker) error { return w.cast.event(ctx, p, event) })
		}
		if time.Since(swept) >= sweepEvery {
			if swept = time.Now(); len(w.unfinished(swept)) > 0 {
				w.trigger(func(ctx context.Context, p *worker) error { return scheduler.New(p.faultyStore(), quiet).Sweep(ctx) })
			}
		}
		fresh := w.store.TakeDoorbells()
		for _, bell := range fresh {
			if w.crowded && w.enter("") {
				w.background.Go(func() { w.attend(bell) })
			}
		}
		waiting = slices.DeleteFunc(append(waiting, fresh...), func(bell store.Doorbell) bool {
			entered := (!w.crowded || !slices.Contains(fresh, bell)) && w.enter(bell.Conversation)
			if entered {
				w.background.Go(func() { w.work(bell) })
			}
			return entered
		})
		if pause = min(2*pause, time.Minute); len(fresh) > 0 {
			pause = 100 * time.Millisecond
		}
		w.mu.Lock()
		active, calls := w.active, w.calls
		w.mu.Unlock()
		if active+len(waiting)+len(w.unfinished(time.Now().AddDate(1, 0, 0))) == 0 {
			w.checkReplies()
			w.cast.check(w)
			return
		}
		if calls > 50_000 {
			break
		}
	}
	w.violate("the work never ended: %v", w.unfinished(time.Now().AddDate(1, 0, 0)))
}
