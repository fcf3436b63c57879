package bench

import (
	"testing"
	"time"
)

const awsLatency = 10 * time.Millisecond

// BenchmarkWebhookToReply times a warm bot from Telegram's request to its receipt of the answer.
func BenchmarkWebhookToReply(b *testing.B) {
	const turnsInARound = 10
	r := newRig(b, newInstantModel(b, "", ""))
	r.ask(b)
	r.latency = awsLatency
	var took samples
	for b.Loop() {
		for range turnsInARound {
			took = append(took, millis(r.ask(b).reply))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.median(), "ms")
	atMost(b, "milliseconds", took.median(), 130)
}
