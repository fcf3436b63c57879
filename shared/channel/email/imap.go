package email

import (
	"context"
	"fmt"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

// Older unread mail is left alone. This is within the time for which a repeat is recognised.
const oldestMail = 7 * 24 * time.Hour

// imapMailbox takes unread mail for new, and marks it as read once it is stored.
type imapMailbox struct{ server }

func (m imapMailbox) open(ctx context.Context) (_ *imapclient.Client, validity uint32, err error) {
	conn, err := m.dial(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("reach %s: %w", IMAPVariable, err)
	}
	var client *imapclient.Client
	if m.security != startTLS {
		client = imapclient.New(conn, nil)
	} else if client, err = imapclient.NewStartTLS(conn, &imapclient.Options{TLSConfig: m.tls()}); err != nil {
		return nil, 0, fmt.Errorf("start TLS with %s: %w", IMAPVariable, err)
	}
	var inbox *imap.SelectData
	if err = client.Login(m.user, m.password).Wait(); err == nil {
		inbox, err = client.Select("INBOX", nil).Wait()
	}
	if err != nil {
		_ = client.Close()
		return nil, 0, fmt.Errorf("open the inbox (%s): %w", m.loginAdvice(err), err)
	}
	return client, inbox.UIDValidity, nil
}

func (m imapMailbox) each(ctx context.Context, take func(string, []byte) (bool, error)) error {
	client, validity, err := m.open(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	found, err := client.UIDSearch(&imap.SearchCriteria{NotFlag: []imap.Flag{imap.FlagSeen}, Since: time.Now().Add(-oldestMail)}, nil).Wait()
	if err != nil {
		return fmt.Errorf("search the inbox: %w", err)
	}
	uids := found.AllUIDs()
	for _, uid := range uids[:min(len(uids), mailsAtOnce)] {
		raw, err := download(client, uid)
		if err != nil {
			return err
		}
		if _, err := take(fmt.Sprintf("%d/%d", validity, uid), raw); err != nil {
			return err
		}
		if err := client.Store(imap.UIDSetNum(uid), &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}, nil).Close(); err != nil {
			return fmt.Errorf("mark a mail as read: %w", err)
		}
	}
	return nil
}

// download gives the start of a mail that is over the limit, and nothing for one that is gone.
func download(client *imapclient.Client, uid imap.UID) ([]byte, error) {
	whole := &imap.FetchItemBodySection{Peek: true, Partial: &imap.SectionPartial{Size: maxMailBytes}}
	mails, err := client.Fetch(imap.UIDSetNum(uid), &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{whole}}).Collect()
	if err != nil {
		return nil, fmt.Errorf("fetch a mail: %w", err)
	}
	for _, mail := range mails {
		if len(mail.BodySection) > 0 {
			return mail.BodySection[0].Bytes, nil
		}
	}
	return nil, nil
}

func (m imapMailbox) read(ctx context.Context, ref string) ([]byte, error) {
	client, validity, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var then, uid uint32
	if _, err := fmt.Sscanf(ref, "%d/%d", &then, &uid); err != nil || then != validity { // The number may now be another mail's.
		return nil, errGone
	}
	return download(client, imap.UID(uid))
}
