// Package email reads and answers mail, by IMAP and SMTP or through Amazon SES.
package email

import (
	"context"
	"strconv"
	"strings"
	"time"

	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/store"
)

// Platform is email's name in addresses and accounts.
const Platform = "email"

// The variables that set up a mailbox. Each server also has a _PORT and a _SECURITY.
const (
	AddressVariable    = "EMAIL_ADDRESS"
	UserVariable       = "EMAIL_USERNAME"
	PasswordVariable   = "EMAIL_PASSWORD"
	IMAPVariable       = "EMAIL_IMAP_HOST"
	SMTPVariable       = "EMAIL_SMTP_HOST"
	AuthServerVariable = "EMAIL_AUTHSERV_ID"
	IntervalVariable   = "EMAIL_POLL_INTERVAL"
)

const homeInterval, cloudInterval = 15 * time.Second, 5 * time.Minute

// Describe describes email.
func Describe() platform.Description {
	return platform.Description{
		Name: Platform, Title: "Email", Spell: strings.ToLower,
		Release: release,
		Variables: []platform.Variable{
			{Name: AddressVariable, Ask: "The agent's own address", Required: true},
			{Name: IMAPVariable, Ask: "The IMAP server, or " + ses + " to use Amazon SES with a domain of yours", Required: true},
			{Name: SMTPVariable, Ask: "The SMTP server", Required: true, Unless: sendsBySES},
			{Name: UserVariable, Ask: "The user name, if it is not the address", Unless: sendsBySES},
			{Name: PasswordVariable, Secret: true, Ask: "The password", Required: true, Unless: sendsBySES},
		},
		Guide: "Give the agent a mailbox of its own, since it marks what it reads as read. Most providers want an app password.\n" +
			"Or, with a deployment, give it a domain or subdomain that gets no other mail.",
		WithoutRelay: "Everything works without the relay.",
		Sender:       platform.SenderOn(newAccount),
		Check:        check, Register: register, Listen: listen, Poll: poll,
		PollEvery: func(cfg *config.Config) time.Duration { return max(interval(cfg, cloudInterval), time.Minute) },
	}
}

func interval(cfg *config.Config, usual time.Duration) time.Duration {
	if seconds, err := strconv.ParseInt(cfg.Env[IntervalVariable], 10, 32); err == nil && seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return usual
}

func check(ctx context.Context, cfg *config.Config) (platform.Identity, error) {
	a, err := newAccount(cfg, store.Store{})
	if err != nil {
		return platform.Identity{}, err
	}
	if a.bySES {
		return platform.Identity{Name: a.address}, nil
	}
	if box, ok := a.mailbox.(imapMailbox); ok {
		session, _, err := box.open(ctx)
		if err != nil {
			return platform.Identity{}, err
		}
		_ = session.Close() // It has served.
	}
	session, err := a.openSMTP(ctx)
	if err != nil {
		return platform.Identity{}, err
	}
	_ = session.Close()
	return platform.Identity{Name: a.address}, nil
}

func register(ctx context.Context, cfg *config.Config, r platform.Registration) (string, error) {
	a, err := newAccount(cfg, r.Store)
	if err != nil {
		return "", err
	}
	if a.ownsDomain {
		return connectSES(ctx, r.Cloud, a.address)
	}
	return "Write to " + a.address + ".", nil
}

func poll(ctx context.Context, cfg *config.Config, l platform.Listening) error {
	a, err := newAccount(cfg, l.Store)
	if err != nil {
		return err
	}
	return a.mailbox.each(ctx, func(ref string, raw []byte) (bool, error) {
		in, err := a.translate(raw, ref)
		if err != nil {
			l.Log.WarnContext(ctx, "a mail was ignored", "why", err)
			return false, nil
		}
		if err := a.threads.rejoin(ctx, &in.From); err != nil {
			return false, err
		}
		return len(in.Attachments) > 0, l.Accept(ctx, in)
	})
}

func listen(ctx context.Context, cfg *config.Config, l platform.Listening) error {
	if cfg.Env[AddressVariable] == "" || usesSES(cfg.Env) {
		return nil
	}
	if _, err := newAccount(cfg, store.Store{}); err != nil {
		return err
	}
	l.Log.Info("polling the mailbox")
	for {
		if err := poll(ctx, cfg, l); err != nil && ctx.Err() == nil {
			l.Log.Warn("could not read the mailbox", "error", err)
		}
		select {
		case <-time.After(interval(cfg, homeInterval)):
		case <-ctx.Done():
			return nil
		}
	}
}

// release leaves a stack's mail to its host's own agent, which is the only one that can have it.
func release(ctx context.Context, cfg *config.Config, cloud *platform.Cloud) error {
	if cloud.StopMail == nil || cfg.Agent != config.MainAgent {
		return nil
	}
	return cloud.StopMail(ctx)
}
