package schedule_test

import (
	"strings"
	"testing"

	"talaria/shared/state/schedule"
)

func TestAPathReachesIntoEightLists(t *testing.T) {
	for depth, want := range map[int]int{8: 1, 9: 0, 9000: 0} {
		payload := schedule.JSON(strings.Repeat("[", depth) + `{"type": "a"}` + strings.Repeat("]", depth))
		if got := payload.At("type"); len(got) != want {
			t.Errorf("%d lists deep gave %s", depth, got)
		}
	}
}
