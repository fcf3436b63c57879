package email

import (
	"errors"
	"strings"
	"testing"
)

func TestVerdictsInSeveralHeadersCountOnlyAmongTheServersOwn(t *testing.T) {
	const (
		pass     = "dmarc=pass header.from=example.com"
		fastmail = "=mx-01.messagingengine.com; "
	)
	// A line that starts with = is an Authentication-Results header.
	for _, tc := range []struct {
		name, server, headers string
		want                  bool
	}{
		{"iCloud", "", "Received: by me\n=bimi.icloud.com; bimi=none\nX-ARC-Info: x\n=arc.icloud.com; arc=none\n=dmarc.icloud.com;\n\t" + pass, true},
		{"iCloud, named", "icloud.com", "=dmarc.icloud.com; dmarc=none\n=dkim-verifier.icloud.com; dkim=pass header.d=example.com", true},
		{"Fastmail", "messagingengine.com", fastmail + "x-csa=none\n" + fastmail + "arc=none (no signatures)\n" + fastmail + "dkim=none; " + pass + "; spf=pass", true},
		{"a server of one's own", "mx.test", "=mx.test; dmarc=none\n=mx.test; dkim=pass header.d=example.com", true},
		{"a second verdict", "", "=dmarc.icloud.com; dmarc=none\n=dmarc.icloud.com; " + pass, false},
		{"a signature after a failure", "", "=dmarc.icloud.com; dmarc=fail\n=dkim-verifier.icloud.com; dkim=pass header.d=example.com", false},
		{"below the hop", "", "=arc.icloud.com; arc=none\nReceived: from eve\n=dmarc.icloud.com; " + pass, false},
		{"another server's", "", "=arc.icloud.com; arc=none\n=icloud.com.evil.test; " + pass, false},
		{"beneath a server's only header", "", "=mx.google.com; spf=none\n=mx.google.com; " + pass + "\nReceived: forged", false},
		{"beneath one with no name", "", "=spf=fail; dkim=none\n=spf=fail; " + pass, false},
		{"not the named server", "mx.test", "=dmarc.icloud.com; " + pass, false},
		{"in the body", "", "Subject: x\n\n=mx.test; " + pass, false},
	} {
		raw := strings.NewReplacer("\n=", "\r\nAuthentication-results: ", "\n", "\r\n").Replace("Return-Path: <>\n" + tc.headers + "\nFrom: ada@example.com\n\nhi")
		if err := checkSender([]byte(raw), tc.server, "ada@example.com"); (err == nil) != tc.want {
			t.Errorf("%s: %v", tc.name, err)
		}
	}
}

func TestARefusedLoginAtOutlookIsNotBlamedOnThePassword(t *testing.T) {
	for host, want := range map[string]string{"outlook.office365.com": "no longer take passwords", "smtp-mail.outlook.com": "no longer take", "imap.example.com": PasswordVariable} {
		if got := (server{host: host}).loginAdvice(errors.New("LOGIN failed")); !strings.Contains(got, want) {
			t.Errorf("%s: %s", host, got)
		}
	}
}
