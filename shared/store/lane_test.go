package store

import (
	"fmt"
	"testing"
)

func lanesOf(workers int, agents []string, prefixes ...string) int {
	lanes := map[string]bool{}
	for _, agent := range agents {
		for _, prefix := range prefixes {
			for i := range 1000 {
				lanes[Doorbell{Agent: agent, Conversation: fmt.Sprint(prefix, i)}.Lane(workers)] = true
			}
		}
	}
	return len(lanes)
}

func TestBackgroundWorkLeavesAWorkerForPeople(t *testing.T) {
	for _, workers := range []int{2, 3, 4, 10, 44, 448} {
		if got := lanesOf(workers, []string{"main", "ann", "bob", "cy", "di"}, "job:", "review:", "batch:"); got >= workers {
			t.Errorf("background work has %d lanes for %d workers", got, workers)
		}
	}
}

func TestAHostedAgentsChatsCannotTakeEveryWorker(t *testing.T) {
	for workers, want := range map[int]int{2: 1, 3: 2, 44: 11, 0: 32} {
		if got, own := lanesOf(workers, []string{"guest"}, "person:"), lanesOf(workers, []string{"main"}, "person:"); got != want || own != 1000 {
			t.Errorf("with %d workers a hosted agent has %d lanes and main %d, want %d and one for each chat", workers, got, own, want)
		}
	}
}

func TestTheHostsJobsDoNotWaitBehindAHostedAgents(t *testing.T) {
	if got := lanesOf(3, []string{"main", "guest"}, "job:"); got != 2 || lanesOf(3, []string{"guest"}, "job:") != 1 {
		t.Errorf("two agents' jobs have %d lanes, want one each", got)
	}
}
