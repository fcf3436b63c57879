package email_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/email"
	"talaria/shared/channel/email/emailtest"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/store"
	"talaria/shared/store/cloud"
	"talaria/shared/store/inmemory"
)

// A whole setup is tested in localstack/e2e. These are the cases that the emulators never have.

func sesConfig(agent, address string) *config.Config {
	return &config.Config{Agent: agent, Env: config.Env{email.AddressVariable: address, email.IMAPVariable: "ses"}}
}

func sendThrough(t *testing.T, ses http.HandlerFunc, files ...*channel.File) error {
	server := httptest.NewServer(ses)
	defer server.Close()
	mailer := cloud.SES{AWS: aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}}
	sender, err := email.Describe().Sender(sesConfig("main", "agent@bots.example"), store.Store{Mail: mailer, Table: inmemory.New().Table})
	if err != nil {
		t.Fatal(err)
	}
	_, err = sender.Send(t.Context(), channel.Outgoing{To: messaging.Address{Chat: "ada@example.com"}, Piece: sender.Split("The report")[0], Enclosures: files})
	return err
}

func TestSESIsAskedOnceAndItsAnswerSaysWhetherTheMailLeft(t *testing.T) {
	for _, tc := range []struct {
		status     int
		code, want string
	}{
		{400, "Throttling", "later"},
		{400, "MessageRejected", "never"},
		{403, "AccessDenied", "not sent"},
		{500, "InternalFailure", "unknown"},
	} {
		calls := 0
		err := sendThrough(t, func(w http.ResponseWriter, _ *http.Request) {
			calls++
			http.Error(w, fmt.Sprintf("<ErrorResponse><Error><Code>%s</Code><Message>Why</Message></Error></ErrorResponse>", tc.code), tc.status)
		})
		got := "unknown"
		switch {
		case errors.As(err, new(*channel.RateLimitError)):
			got = "later"
		case errors.Is(err, channel.ErrRejected):
			got = "never"
		case errors.Is(err, channel.ErrNotSent):
			got = "not sent"
		}
		if err == nil || got != tc.want || calls != 1 {
			t.Errorf("%s: %d calls gave %v, which means %s; want one call and %s", tc.code, calls, err, got, tc.want)
		}
	}
}

func TestAMailTooLargeForSESLosesOnlyItsFiles(t *testing.T) {
	var raw []byte
	err := sendThrough(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "<SendRawEmailResponse><SendRawEmailResult><MessageId>1</MessageId></SendRawEmailResult></SendRawEmailResponse>")
		raw, _ = base64.StdEncoding.DecodeString(r.FormValue("RawMessage.Data"))
	}, &channel.File{Name: "big.bin", Data: make([]byte, store.MaxMailBytes)})
	if text := string(raw); err != nil || !strings.Contains(text, "The report") || !strings.Contains(text, "files were left out") || strings.Contains(text, "big.bin") {
		t.Errorf("error %v, mail %.900q", err, text)
	}
}

func TestSESRefusesOtherAgentsAndOddDomains(t *testing.T) {
	for want, cfg := range map[string]*config.Config{
		"only the agent main": sesConfig("guest", "agent@bots.example"),
		"xn--":                sesConfig("main", "agent@bücher.example"),
		"not a domain":        sesConfig("main", "agent@localhost"),
	} {
		if _, err := email.Describe().Sender(cfg, store.Store{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: error = %v, want %q", cfg.Env, err, want)
		}
	}
}

// renaming is SES as far as it replaces a mail's id.
type renaming struct{}

func (renaming) Send(context.Context, string, string, []byte) (string, error) {
	return "0100-abc-000000", nil
}

func TestAnAnswerThatCitesOnlySESsIDStaysInItsThread(t *testing.T) {
	st, cfg := inmemory.New().Store, sesConfig("main", "agent@bots.example")
	st.Mail = renaming{}
	receive := func(id, headers string) (in channel.Incoming) {
		mail := strings.Replace(emailtest.Mail("ada@example.com", "agent@bots.example", id, headers+"Subject: Tea\n\nHello"), "mx.bots.example", "amazonses.com", 1)
		_, err := st.Blobs.Put(t.Context(), "main/mail/new/"+id, []byte(mail), store.BlobCondition{})
		if err = errors.Join(err, email.Describe().Poll(t.Context(), cfg, platform.Listening{
			Store: st, Log: slog.Default(), Accept: func(_ context.Context, got channel.Incoming) error { in = got; return nil },
		})); err != nil || in.From.Thread == "" {
			t.Fatalf("received %+v, %v", in, err)
		}
		return in
	}
	first := receive("1", "")
	sender, err := email.Describe().Sender(cfg, st)
	if err == nil {
		_, err = sender.Send(t.Context(), channel.Outgoing{To: first.From, Piece: sender.Split("Which kind?")[0]})
	}
	if err != nil {
		t.Fatal(err)
	}
	if answer := receive("2", "In-Reply-To: <0100-abc-000000@eu-west-1.amazonses.com>\n"); answer.From.Thread != first.From.Thread {
		t.Errorf("the answer is in the thread %s, and not in %s", answer.From.Thread, first.From.Thread)
	}
	if other := receive("3", "In-Reply-To: <someone-elses@email.amazonses.com>\n"); other.From.Thread == first.From.Thread {
		t.Error("an answer to another mail joined the thread")
	}
}
