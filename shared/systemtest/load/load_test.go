package load

import (
	"flag"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"talaria/shared/channel"
	"talaria/shared/state/conversation"
)

var full = flag.Bool("full", false, "send 10,000 messages over 500 conversations and 50 agents")

const waves, perWave = 4, 5

// tally is what the waves came to.
type tally struct {
	apologies, abandoned, effects int
	goroutines                    []int
	// heap is in bytes.
	heap []int
}

// load sends all the waves, and checks each.
func load(t *testing.T, agents, chats int, contexts *conversation.ContextCache) (sum tally) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, agents, contexts)
		defer f.serve()()
		for wave := range waves {
			f.wave(chats, wave*perWave)
			f.drain()
			synctest.Wait()
			f.checkWave(chats, wave*perWave, &sum)
			runtime.GC()
			runtime.GC() // The second empties the pools.
			var heap runtime.MemStats
			runtime.ReadMemStats(&heap)
			sum.goroutines, sum.heap = append(sum.goroutines, runtime.NumGoroutine()), append(sum.heap, int(heap.HeapAlloc))
			t.Logf("wave %d: %d goroutines, %.2f MiB of live heap", wave+1, sum.goroutines[wave], float64(heap.HeapAlloc)/(1<<20))
		}
		total := chats * waves * perWave
		if sum.apologies > total/20 || sum.effects < total*8/10 {
			t.Error("too few turns came through for the run to show anything")
		}
		t.Logf("%d messages, %d apologies, %d replies given up on, %d side effects; faults: %v",
			total, sum.apologies, sum.abandoned, sum.effects, f.thrown)
	})
	return sum
}

func TestNothingIsLostReorderedOrRepeatedUnderLoadAndFaults(t *testing.T) {
	// The short run could not fill the real cache. With no bound at all, its heap grows by more than the slack.
	agents, chats, contexts, slack := 5, 10, &conversation.ContextCache{MaxBytes: 100_000}, 150_000
	if *full {
		agents, chats, contexts, slack = 50, 500, nil, 1<<20
	}
	sum := load(t, agents, chats, contexts)
	// The caches may still be filling in the second wave.
	if slices.Max(sum.goroutines) > sum.goroutines[0]+2 || slices.Max(sum.heap) > sum.heap[1]+slack {
		t.Errorf("after each wave there were %v goroutines and %v bytes of live heap, want no growth", sum.goroutines, sum.heap)
	}
}

func (f *fleet) checkWave(chats, first int, sum *tally) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for chat := range chats {
		f.checkChat(chat, first, sum)
	}
	for id, times := range f.effects {
		if times > 1 {
			f.t.Errorf("the side effect of %s ran %d times", id, times)
		}
	}
	sum.effects += len(f.effects)
	f.effects, f.shown = map[string]int{}, map[string][]channel.Outgoing{}
}

// wave has every chat send some messages, often before the last is answered.
func (f *fleet) wave(chats, first int) {
	var people sync.WaitGroup
	for chat := range chats {
		people.Go(func() {
			time.Sleep(f.upTo(time.Duration(chats) * time.Second / 2))
			for number := first; number < first+perWave; number++ {
				time.Sleep(time.Millisecond + f.upTo(8*time.Second))
				f.receive(chat, number)
			}
		})
	}
	people.Wait()
}

// abandoned counts a chat's replies that were given up on.
func (f *fleet) abandoned(chat int) int {
	inbox := conversation.Store{Agent: f.agentOf(chat), Store: f.db.Store}
	replies, err := inbox.Undelivered(f.t.Context(), conversation.PersonScope(personOf(chat)))
	must(f.t, err)
	for _, reply := range replies {
		f.t.Errorf("chat %d: a reply was given up on: %+v", chat, reply)
	}
	return len(replies)
}

// replies are what a chat shows, less the notices that an answer is still to come.
func (f *fleet) replies(chat int) []channel.Outgoing {
	return slices.DeleteFunc(slices.Clone(f.shown[personOf(chat)]), func(message channel.Outgoing) bool {
		text := message.Piece.Plain
		return strings.Contains(text, "Queued:") || strings.Contains(text, "try again shortly")
	})
}

// checkChat wants each message answered or apologised for, in order, and any further copy marked.
func (f *fleet) checkChat(chat, first int, sum *tally) {
	var got, want []string
	sum.abandoned += f.abandoned(chat)
	for _, reply := range f.replies(chat) {
		id := reply.Input
		if text := reply.Piece.Plain; strings.Contains(text, "answer chat") {
			if messageID.FindString(text) != id {
				f.t.Errorf("%s was answered with %q", id, text)
			}
		} else {
			f.t.Logf("%s was answered with %q", id, text)
			sum.apologies++
		}
		repeat := reply.Repeat && len(got) > 0 && got[len(got)-1] == id
		if !repeat {
			got = append(got, id)
		}
	}
	for number := first; number < first+perWave; number++ {
		want = append(want, idOf(chat, number))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("the messages answered in chat %d (-want +got):\n%s", chat, diff)
	}
}
