package e2e

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ses"
	"github.com/jhillyerd/enmime/v2"

	"talaria/localstack/host"
	"talaria/shared/channel/email/emailtest"
	"talaria/shared/channel/platform"
)

var dkimRecord = regexp.MustCompile(`\w+\._domainkey\.\S+ CNAME \w+\.dkim\.amazonses\.com`)

func (w *world) ses() *ses.Client { return ses.NewFromConfig(w.Config(host.AdminKey)) }

func (w *world) sesKnows(domain string) bool {
	known, err := w.ses().ListIdentities(w.t.Context(), nil)
	must(w.t, err)
	return slices.Contains(known.Identities, domain)
}

func TestADomainLeadsToDNSRecordsAndMailThatIsAnswered(t *testing.T) {
	w := launch(t, setup{})
	domain := w.Name + ".example"
	address := "agent@" + domain
	_, err := w.ses().SetActiveReceiptRuleSet(t.Context(), nil)
	must(t, err)
	added := w.mustRun("Agent@"+strings.ToUpper(domain)+"\r\nSES\r\nada@example.com\r\n", "channel", "add", "email")
	records := dkimRecord.FindAllString(added, -1)
	if len(records) != 3 || !strings.Contains(added, domain+" MX 10 inbound-smtp.us-east-1.amazonaws.com") || !strings.Contains(added, "A test message went to ada@") {
		t.Fatalf("want three DKIM records, an MX record and a test message in:\n%s", added)
	}
	if again := w.mustRun("", "channel", "add", "email"); !slices.Equal(dkimRecord.FindAllString(again, -1), records) {
		t.Errorf("the records were %q, and a second setup says:\n%s", records, again)
	}
	if _, err := w.store.Table.Get(t.Context(), platform.PollKey("main", "email")); err != nil {
		t.Errorf("setup arranged no poll: %v", err)
	}

	mail := []byte(strings.Replace(emailtest.Mail("ada@example.com", address, "1", "Subject: Tea\n\nHello"), "mx.bots.example", "amazonses.com", 1))
	must(t, w.ReceiveMail(t.Context(), address, mail))
	must(t, platform.SchedulePoll(t.Context(), w.store, "main", "email", time.Now().Add(time.Second)))
	var sent []host.Call
	w.until("a mail to leave", func() bool {
		sent = slices.DeleteFunc(w.callsOf("WorkerRole"), func(c host.Call) bool { return c.Operation != "ses:SendRawEmail" })
		return len(sent) > 0
	})
	form, _ := url.ParseQuery(sent[0].Body)
	raw, _ := base64.StdEncoding.DecodeString(form.Get("RawMessage.Data"))
	reply, err := enmime.ReadEnvelope(bytes.NewReader(raw))
	must(t, err)
	if form.Get("Destinations.member.1") != "ada@example.com" || reply.Text != "Hello there" || reply.GetHeader("In-Reply-To") != "<1@example.com>" {
		t.Errorf("to %s went:\n%s", form.Get("Destinations.member.1"), raw)
	}

	w.mustRun("", "channel", "remove", "email")
	if w.ReceiveMail(t.Context(), address, mail) == nil || w.sesKnows(domain) {
		t.Error("after the channel's removal SES still takes the domain's mail, or knows it")
	}
}

func TestWhatAnAccountHasInSESIsLeftAsItIs(t *testing.T) {
	w := launch(t, setup{})
	domain := w.Name + ".example"
	_, verified := w.ses().VerifyDomainIdentity(t.Context(), &ses.VerifyDomainIdentityInput{Domain: &domain})
	_, created := w.ses().CreateReceiptRuleSet(t.Context(), &ses.CreateReceiptRuleSetInput{RuleSetName: &w.Name})
	_, activated := w.ses().SetActiveReceiptRuleSet(t.Context(), &ses.SetActiveReceiptRuleSetInput{RuleSetName: &w.Name})
	must(t, errors.Join(verified, created, activated))
	if added := w.mustRun("agent@"+domain+"\nses\n", "channel", "add", "email"); dkimRecord.MatchString(added) || !strings.Contains(added, "knew this domain") {
		t.Errorf("want no new DKIM records in:\n%s", added)
	}
	must(t, w.ReceiveMail(t.Context(), "family@"+domain, []byte("Subject: Hello\r\n\r\n")))
	w.mustRun("", "destroy", "--delete-data")
	if w.ReceiveMail(t.Context(), "family@"+domain, nil) == nil {
		t.Error("mail still arrives after the data was deleted")
	}
	active, err := w.ses().DescribeActiveReceiptRuleSet(t.Context(), nil)
	must(t, err)
	if active.Metadata == nil || *active.Metadata.Name != w.Name || !w.sesKnows(domain) {
		t.Error("the account lost its active rule set, or its domain")
	}
}

func TestTheMailTemplateFitsCloudFormationsSchemas(t *testing.T) {
	lint := exec.CommandContext(t.Context(), filepath.Join(suite.tools, "sam", "bin", "cfn-lint"), filepath.Join(suite.root, "shared", "admin", "deploy", "mail.template.json"))
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("cfn-lint: %v\n%s", err, output)
	}
}
