package email

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"

	"talaria/shared/base/charset"
	"talaria/shared/base/htmltext"
	"talaria/shared/base/isolate"
	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

const (
	maxTextBytes = 200_000
	maxHTMLBytes = 5 << 20
	maxLines     = 1_000_000
	maxParts     = 200
	// Mail attached to mail is read to this depth.
	maxNesting = 3
	// In an address, these hold the subject, the thread's message ids, and the group's address that was written to.
	subjectKey, referencesKey, viaKey = "subject", "references", "via"
)

var (
	messageID = regexp.MustCompile(`<[!-;=?-~]{1,250}>`)
	// Our ids name their thread, for mail programs that cite only the mail that they answer.
	ownID     = regexp.MustCompile(`^<\w+\.([0-9a-f]{24})\.talaria@`)
	automaton = regexp.MustCompile(`^(mailer-daemon|postmaster|no-?reply|do-?not-?reply)[@+]`)
)

// letter is a mail with the text and files of any mail attached to it.
type letter struct {
	*enmime.Envelope
	fullSubject, text, enclosed string
	files                       []*enmime.Part
}

func parse(raw []byte) (letter, error) { return parseWithin(raw, maxNesting) }

// HTMLTask gives the text of a mail that has only HTML.
func HTMLTask() isolate.Task {
	return isolate.Task{Name: "mail", Limit: 10 * time.Second, Do: func(_ context.Context, _ string, html []byte) ([]byte, error) {
		root, err := htmltext.Parse(string(html))
		if err != nil {
			return nil, err
		}
		text, err := htmltext.Markdown(root, &url.URL{})
		return []byte(text[:min(len(text), maxHTMLBytes)]), err
	}}
}

func parseWithin(raw []byte, depth int) (letter, error) {
	if bytes.Count(raw, []byte("\n")) > maxLines {
		return letter{}, fmt.Errorf("it has over %d lines", maxLines)
	}
	envelope, err := enmime.NewParser(
		enmime.SkipMalformedParts(true), enmime.DisableCharacterDetection(true), enmime.DisableTextConversion(true), enmime.MaxMIMEParts(maxParts),
		enmime.SetCustomParseMediaType(parseMediaType),
	).ReadEnvelope(bytes.NewReader(raw))
	if err != nil {
		return letter{}, fmt.Errorf("it is not a mail: %w", err)
	}
	if envelope.Text = repaired(envelope.Text); envelope.Text == "" && envelope.HTML != "" {
		html := charset.Decode([]byte(envelope.HTML), charset.Declared([]byte(envelope.HTML)))
		text, err := HTMLTask().Run(context.Background(), "", []byte(html[:min(len(html), maxHTMLBytes)]))
		if envelope.Text = strings.ToValidUTF8(string(text), ""); err != nil {
			envelope.Text = fmt.Sprintf("[The mail's HTML was left out: %v]", err)
		}
	}
	l := letter{Envelope: envelope, fullSubject: repaired(envelope.GetHeader("Subject")), text: strings.ReplaceAll(envelope.Text, "\r\n", "\n")}
	for _, part := range slices.Concat(envelope.Attachments, envelope.Inlines, envelope.OtherParts) {
		if part.ContentType == "message/rfc822" && depth > 0 {
			if inner, err := parseWithin(part.Content, depth-1); err == nil {
				l.enclosed += fmt.Sprintf("\n\n[Forwarded mail from %s: %s]\n%s%s", inner.GetHeader("From"), inner.fullSubject, inner.text, inner.enclosed)
				l.files = append(l.files, inner.files...)
				continue
			}
		}
		isBody := part.FileName == "" && (part.ContentType == "text/plain" || part.ContentType == "text/html")
		if len(part.Content) > 0 && !isBody && !strings.HasSuffix(part.ContentType, "-signature") {
			l.files = append(l.files, part)
		}
	}
	return l, nil
}

// parseMediaType has the parser pass on as it is a text that names no charset or claims to be ASCII, which is mostly UTF-8.
func parseMediaType(header string) (kind string, parameters map[string]string, invalid []string, err error) {
	kind, parameters, invalid, err = mediatype.Parse(header)
	if stated := strings.ToLower(parameters["charset"]); strings.HasPrefix(kind, "text/") && (stated == "" || strings.HasSuffix(stated, "ascii")) && parameters != nil {
		parameters["charset"] = "utf-8"
	}
	return kind, parameters, invalid, err
}

// repaired decodes a text that named no charset.
func repaired(text string) string { return charset.Decode([]byte(text), "") }

// translate says why, if a mail cannot be taken as its sender's.
func (a *account) translate(raw []byte, ref string) (in channel.Incoming, err error) {
	l, err := parse(raw)
	if err != nil {
		return in, err
	}
	senders, err := l.AddressList("From")
	if err != nil || len(senders) != 1 || len(l.GetHeaderValues("From")) != 1 {
		return in, errors.New("it does not have exactly one sender")
	}
	sender := strings.ToLower(senders[0].Address)
	if err := checkSender(raw, a.authServer, sender); err != nil {
		return in, err
	}
	in = channel.Incoming{Account: sender, Name: senders[0].Name, From: l.address(sender), Bot: sender == a.address || automaton.MatchString(sender) || l.automatic()}
	in.ID = sender + ":" + cmp.Or(in.From.Message, digest(string(raw)))
	in.Text, in.Forwarded = l.words()
	// A genuine mail to someone else could have been sent on to us by anyone.
	in.Forwarded = !a.readRecipients(l, &in) || in.Forwarded
	if len(raw) >= maxMailBytes {
		in.Text, l.files = in.Text+"\n[The mail is over 40 MB, so its attachments were left out]", nil
	}
	for i, file := range l.files {
		in.Attachments = append(in.Attachments, messaging.Attachment{
			Ref: fmt.Sprintf("%d:%s", i, ref), Name: fmt.Sprintf("%.200s", file.FileName), MediaType: file.ContentType, Size: int64(len(file.Content)),
		})
	}
	if in.Text == "" && in.Attachments == nil {
		return in, errors.New("it is empty")
	}
	return in, nil
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (l letter) automatic() bool {
	submitted := strings.ToLower(strings.TrimSpace(l.GetHeader("Auto-Submitted")))
	return submitted != "" && !strings.HasPrefix(submitted, "no") || l.GetHeader("List-Id") != "" || l.GetHeader("X-Autoreply") != "" ||
		slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, strings.ToLower(l.GetHeader("Precedence")))
}

func (l letter) subject() string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(l.fullSubject), " "))
}

func (l letter) cited() []string {
	return messageID.FindAllString(cmp.Or(l.GetHeader("References"), l.GetHeader("In-Reply-To")), -1)
}

func (l letter) address(sender string) messaging.Address {
	const maxReferences = 10
	id := messageID.FindString(l.GetHeader("Message-Id"))
	ids := append(l.cited(), id)
	thread := digest(cmp.Or(ids[0], l.subject()))
	for _, cited := range ids {
		if own := ownID.FindStringSubmatch(cited); own != nil {
			thread = own[1]
			break
		}
	}
	if len(ids) > maxReferences {
		ids = slices.Delete(ids, 1, len(ids)-maxReferences+1)
	}
	return messaging.Address{
		Platform: Platform, Chat: sender, Thread: thread, Message: id, Apart: true,
		Extra: map[string]string{subjectKey: l.subject(), referencesKey: strings.TrimSpace(strings.Join(ids, " "))},
	}
}

func (l letter) words() (text string, forwarded bool) {
	isReply := len(l.cited()) > 0
	text = strings.TrimSpace(l.text)
	forwarded = l.enclosed != "" || forwardSubject.MatchString(l.subject()) || forwardMarker.MatchString(ownWords(text)) ||
		!isReply && (olderMailAt(text) >= 0 || forwardMarker.MatchString(text))
	if isReply && !forwarded {
		text = ownWords(text)
	} else if subject := l.subject(); subject != "" && !strings.HasPrefix(text, "/") {
		text = "Subject: " + subject + "\n\n" + text
	}
	if text += l.enclosed; len(text) > maxTextBytes {
		text = text[:maxTextBytes] + "\n[The rest of this long mail was left out]"
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD")), forwarded
}

// readRecipients notes the aliases under which a mail was sent to us, and reports whether it names us at all.
func (a *account) readRecipients(l letter, in *channel.Incoming) (named bool) {
	own, _, _ := strings.Cut(a.address, "@")
	for _, header := range []string{"To", "Cc"} {
		recipients, _ := l.AddressList(header) // One that cannot be read names nobody.
		for _, recipient := range recipients {
			address := strings.ToLower(recipient.Address)
			local, _, _ := strings.Cut(address, "@")
			alias, tagged := strings.CutPrefix(local, own+"+")
			if domainOf(address) != domainOf(a.address) || local != own && !tagged && !a.ownsDomain {
				continue
			}
			if named = true; local != own && in.Aliases == nil {
				in.Aliases, in.From.Extra[viaKey] = []string{alias}, address
			}
		}
	}
	return named
}
