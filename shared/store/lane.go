package store

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// HostAgent is the host's own agent. Any other is a hosted one, which must leave workers for the rest.
const HostAgent = "main"

// With no bound on workers, a hosted agent has so many lanes for people, and so many for background work.
const hostedLanes, hostedBackgroundLanes = 32, 8

// Background reports whether no person waits on a doorbell: it is for a job, a review, a batch, a subagent of one, or tidying.
func (d Doorbell) Background() bool {
	kind, _, _ := strings.Cut(d.Conversation, ":")
	return d.Kind == ExpiryBell || d.Kind == ConversationBell && (kind == "job" || kind == "review" || kind == "batch")
}

// Lane names the line in which a doorbell waits for one of so many workers, or of any number if that is zero.
// A lane has one worker at a time. SQS knows no priorities, so people come first because background work has
// fewer lanes than there are workers, and agents share because a hosted one has few.
func (d Doorbell) Lane(workers int) string {
	among := func(lanes int) uint32 {
		return crc32.ChecksumIEEE([]byte(d.Agent+"/"+d.Topic())) % uint32(max(lanes, 1))
	} //nolint:gosec // It is small.
	hosted := d.Agent != HostAgent
	switch {
	case !hosted && (workers == 0 || !d.Background()):
		return d.Agent + "/own/" + d.Topic()
	case workers == 0 && d.Background():
		return fmt.Sprint(d.Agent, "/background/", among(hostedBackgroundLanes))
	case workers == 0:
		return fmt.Sprint(d.Agent, "/people/", among(hostedLanes))
	case !d.Background():
		return fmt.Sprint(d.Agent, "/people/", among(min(max(workers/4, 2), workers-1, hostedLanes)))
	case hosted && workers > 2: // The hosted agents share a third of the workers for background work, and the host's has another.
		own := crc32.ChecksumIEEE([]byte(d.Agent)) + among(min(workers/12, hostedBackgroundLanes))
		return fmt.Sprint("/hosted/", int64(own)%int64(workers/3))
	default:
		return fmt.Sprint("/background/", among(workers/3))
	}
}
