package guard_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"talaria/shared/base/guard"
)

func TestRedact(t *testing.T) {
	const secret = `p@ss "word"/1`
	redactor := guard.NewRedactor(secret, secret+"-longer", "short")
	for text, want := range map[string]string{
		"a " + secret + "-longer b":                           "a [redacted] b",
		"?key=" + url.QueryEscape(secret):                     "?key=[redacted]",
		`{"key":"p@ss \"word\"/1"}`:                           `{"key":"[redacted]"}`,
		"/bot1234567:" + strings.Repeat("x", 35) + "/getMe":   "/bot[redacted]/getMe",
		"use sk-" + strings.Repeat("a1", 16):                  "use [redacted]",
		"a short task-with-a-long-name-of-many-words at 9:30": "a short task-with-a-long-name-of-many-words at 9:30",
	} {
		if got := redactor.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLogsHoldNoSecret(t *testing.T) {
	const secret = "hunter2hunter2"
	var out strings.Builder
	log := slog.New(guard.LogHandler(slog.NewJSONHandler(&out, nil), guard.NewRedactor(secret).Redact))
	log.With("a", secret).WithGroup("g").Info(secret, "error", errors.New(secret), slog.Group("inner", "b", []byte(secret)))
	if got := strings.Count(out.String(), guard.Redacted); got != 4 || strings.Contains(out.String(), secret) {
		t.Errorf("log = %s, want four redactions", &out)
	}
}

func TestOnlyPermittedAddressesAreDialled(t *testing.T) {
	for _, tc := range []struct {
		addresses           string
		normally, ifPrivate bool
	}{
		{"203.0.113.7", true, true},
		{"2001:db8::1", true, true},
		{"127.0.0.1", false, true},
		{"::1", false, true},
		{"0.0.0.0", false, true},
		{"::ffff:10.0.0.1", false, true},
		{"100.64.0.1", false, true},
		{"2002:c0a8:101::", false, true},
		{"203.0.113.7 192.168.1.1", false, true},
		{"169.254.169.254", false, false},
		{"64:ff9b::a9fe:a9fe", false, false},
		{"fe80::1%eth0", false, false},
		{"fd00:ec2::254", false, false},
	} {
		for private, allowed := range map[bool]bool{false: tc.normally, true: tc.ifPrivate} {
			var dialled string
			dialer := guard.Dialer{
				AllowPrivate: private,
				Resolve: func(context.Context, string) (addrs []netip.Addr, _ error) {
					for address := range strings.FieldsSeq(tc.addresses) {
						addrs = append(addrs, netip.MustParseAddr(address))
					}
					return addrs, nil
				},
				Dial: func(_ context.Context, _, address string) (net.Conn, error) {
					dialled = address
					return nil, errors.New("this dialler is fake")
				},
			}
			_, err := dialer.DialContext(t.Context(), "tcp", "host.invalid:80")
			// Dialling by name would let a second lookup give another address.
			_, notAnAddress := netip.ParseAddrPort(dialled)
			if (notAnAddress == nil) != allowed || errors.Is(err, guard.ErrBlocked) == allowed {
				t.Errorf("%s with AllowPrivate %t: dialled %q, error %v; want allowed %t", tc.addresses, private, dialled, err, allowed)
			}
		}
	}
}
