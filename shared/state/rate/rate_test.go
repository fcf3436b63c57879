package rate

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
)

func TestAClientIsItsAddressOrItsIPv6Network(t *testing.T) {
	for remote, want := range map[string]string{
		"192.0.2.1:80": "192.0.2.1", "192.0.2.1": "192.0.2.1", "[::ffff:192.0.2.1]:80": "192.0.2.1",
		"[2001:db8::1]:80": "2001:db8::/64", "2001:db8::2": "2001:db8::/64",
	} {
		if got := Client(&http.Request{RemoteAddr: remote}); got != want {
			t.Errorf("Client(%s) = %s, want %s", remote, got, want)
		}
	}
}

func TestEverNewNamesNeitherFillMemoryNorEscapeTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, passed := Local{Limit: 5}, 0
		for i := range 2 * maxNames {
			if limiter.Take(fmt.Sprint(i)) == nil {
				passed++
			}
		}
		if passed != maxNames+5 || len(limiter.counts) != maxNames+1 {
			t.Errorf("%d passed, and %d names are kept", passed, len(limiter.counts))
		}
	})
}
