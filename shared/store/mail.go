package store

import "context"

// MaxMailBytes is the largest mail that a Mailer takes.
const MaxMailBytes = 10_000_000

// Mailer sends mail in the deployment's own name, so that it needs no password.
type Mailer interface {
	// Send makes one attempt, and returns the id that the service put in place of the Message-ID. A *MailRefusal means that the mail did not leave.
	Send(ctx context.Context, from, to string, raw []byte) (id string, _ error)
}

// MailRefusal is the mail service's answer to a request that it did not act on.
type MailRefusal struct{ Code, Message string }

func (r *MailRefusal) Error() string { return "SES answered " + r.Code + ": " + r.Message }
