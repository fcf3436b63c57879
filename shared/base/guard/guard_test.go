package guard_test

import (
	"context"
	"encoding/json"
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

func TestAKeyIsRedactedWhereverItStands(t *testing.T) {
	random := "Zq8Lw3Xv7Rk2Pt9Yb4Nc6Hd1Jf5Gs0Ma8Ue3"
	for _, key := range []string{"ghp_" + random, "sk-proj-" + random + "-a_B", "AKIA" + "ABCDEFGH23456789", "xoxb-" + "1234-5678-abcdefghij", "hf_" + strings.Repeat("aB", 17), "123456789:" + random} {
		for _, before := range []string{"", "\n", "\r\n", "\t", "\x00", "\u2028", "\x1b[32m", "key%3D", `"`} {
			encoded, _ := json.Marshal("a " + before + key + "\nb")
			twice, _ := json.Marshal(string(encoded))
			for _, text := range []string{before + key, string(encoded), string(twice)} {
				if got := guard.NewRedactor().Redact(text); got != strings.Replace(text, key, guard.Redacted, 1) {
					t.Errorf("Redact(%q) = %q", text, got)
				}
			}
		}
	}
}

func TestOrdinaryTextIsLeftAsItIs(t *testing.T) {
	redactor := guard.NewRedactor("postgres", "Sunshine")
	for _, text := range []string{
		"sk-learn-model-comparison.ipynb", "hf_tokenizer_config_overrides_path", "xai-evaluation-results-20261203-v2", "hf_datasetCacheDirectoryOverride",
		"image: postgres:16", "psql postgres://localhost/postgres", "Sunshine all day",
	} {
		if got := redactor.Redact(text); got != text {
			t.Errorf("Redact(%q) = %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"postgres://postgres:postgres@db/postgres": "postgres://postgres:[redacted]@db/postgres",
		"PGPASSWORD=postgres psql":                 "PGPASSWORD=[redacted] psql",
		`{\"password\": \"Sunshine\"}`:             `{\"password\": \"[redacted]\"}`,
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
