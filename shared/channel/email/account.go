package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/channel/platform"
	"talaria/shared/config"
	"talaria/shared/store"
)

const (
	maxMailBytes = 40 << 20
	// mailsAtOnce bounds one look at the mailbox. The next takes the rest.
	mailsAtOnce    = 50
	sessionTimeout = 2 * time.Minute

	implicitTLS, startTLS, noTLS = "tls", "starttls", "plain"
)

// mailbox is where mail arrives.
type mailbox interface {
	// each offers the new mail, and no longer counts as new what take returns no error for. Only what it keeps need stay readable.
	each(ctx context.Context, take func(ref string, raw []byte) (keep bool, err error)) error
	read(ctx context.Context, ref string) ([]byte, error)
}

// account is the agent's address. It is a channel.Sender and Fetcher.
type account struct {
	address, authServer string
	// ownsDomain means that all mail for the address's domain comes here.
	ownsDomain bool
	mailbox    mailbox
	// bySES means that mail leaves through mailer, and not through smtp.
	bySES   bool
	mailer  store.Mailer
	threads sesThreads
	smtp    server
}

func newAccount(cfg *config.Config, st store.Store) (*account, error) {
	if err := platform.Need(cfg.Env, Platform, Describe().Missing(cfg.Env)...); err != nil {
		return nil, err
	}
	own, err := mail.ParseAddress(cfg.Env[AddressVariable])
	if err != nil {
		return nil, fmt.Errorf("%s must be an address such as agent@example.com", AddressVariable)
	}
	a := &account{address: strings.ToLower(own.Address), authServer: cfg.Env[AuthServerVariable], bySES: sendsBySES(cfg.Env), mailer: st.Mail}
	a.threads = sesThreads{cfg.Agent, st.Table}
	if a.smtp, err = serverOf(cfg, "EMAIL_SMTP", "587", own.Address); err != nil {
		return nil, err
	}
	if usesSES(cfg.Env) {
		a.mailbox, a.ownsDomain, a.authServer = sesMailbox{cfg.Agent, st.Blobs}, true, "amazonses.com"
		return a, cmp.Or(checkSES(cfg.Agent), checkDomain(domainOf(a.address)))
	}
	imap, err := serverOf(cfg, "EMAIL_IMAP", "993", own.Address)
	a.mailbox = imapMailbox{imap}
	return a, err
}

type server struct {
	host, port, security, user, password string
	dialContext                          func(ctx context.Context, network, address string) (net.Conn, error)
}

func serverOf(cfg *config.Config, prefix, usualPort, address string) (server, error) {
	s := server{
		host: cfg.Env[prefix+"_HOST"], port: cmp.Or(cfg.Env[prefix+"_PORT"], usualPort), security: startTLS,
		user: cmp.Or(cfg.Env[UserVariable], address), password: cfg.Env[PasswordVariable], dialContext: cfg.Dialer().DialContext,
	}
	if host, port, err := net.SplitHostPort(s.host); err == nil {
		s.host, s.port = host, port
	}
	if cfg.Trusted {
		s.dialContext = new(net.Dialer).DialContext
	}
	if s.port == "993" || s.port == "465" {
		s.security = implicitTLS
	} else if s.host == "localhost" || net.ParseIP(s.host).IsLoopback() {
		s.security = noTLS
	}
	if s.security = strings.ToLower(cmp.Or(cfg.Env[prefix+"_SECURITY"], s.security)); !slices.Contains([]string{implicitTLS, startTLS, noTLS}, s.security) {
		return s, fmt.Errorf("%s_SECURITY must be tls, starttls or plain", prefix)
	}
	return s, nil
}

func (s server) tls() *tls.Config {
	return &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12}
}

// dial returns a connection that closes when ctx ends or a session's time is up.
func (s server) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	conn, err := s.dialContext(ctx, "tcp", net.JoinHostPort(s.host, s.port))
	if err != nil {
		cancel()
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if s.security == implicitTLS {
		return tls.Client(boundConn{conn, cancel}, s.tls()), nil
	}
	return boundConn{conn, cancel}, nil
}

type boundConn struct {
	net.Conn
	release func()
}

func (c boundConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// Fetch implements channel.Fetcher. A reference is the attachment's position, a colon, and the mail's place in the mailbox.
func (a *account) Fetch(ctx context.Context, _ messaging.Address, attachment messaging.Attachment) ([]byte, error) {
	if attachment.Size > maxMailBytes {
		return nil, errors.New("that file is over 40 MB; send a smaller one, or a link")
	}
	position, ref, _ := strings.Cut(attachment.Ref, ":")
	raw, err := a.mailbox.read(ctx, ref)
	if err != nil {
		return nil, err
	}
	letter, err := parse(raw)
	if i, wrong := strconv.Atoi(position); err == nil && wrong == nil && i >= 0 && i < len(letter.files) {
		return letter.files[i].Content, nil
	}
	return nil, errGone
}

var errGone = errors.New("the mail is no longer in the mailbox; send it again")

// loginAdvice says what to do about a refused login.
func (s server) loginAdvice(refusal error) string {
	said := strings.ToLower(refusal.Error())
	if aligned(s.host, "outlook.com") || aligned(s.host, "office365.com") || strings.Contains(said, "basicauthblocked") || strings.Contains(said, "basic authentication is disabled") {
		return "Outlook, Hotmail and Microsoft 365 no longer take passwords, not even app passwords, and Talaria has no OAuth sign-in; " +
			"use a mailbox elsewhere, such as Gmail, iCloud or Fastmail"
	}
	return "check " + PasswordVariable
}
