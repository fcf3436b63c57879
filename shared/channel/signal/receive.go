package signal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/platform"
	"talaria/shared/channel/socket"
	"talaria/shared/config"
)

const (
	maxEventBytes = 4 << 20
	// placeholder stands in a message's text for each mention.
	placeholder = "\ufffc"
)

type envelope struct {
	Number string `json:"sourceNumber"`
	UUID   string `json:"sourceUuid"`
	Name   string `json:"sourceName"`
	Time   int64  `json:"timestamp"`
	Data   struct {
		Text  string `json:"message"`
		Group struct {
			ID string `json:"groupId"`
		} `json:"groupInfo"`
		Mentions []struct {
			Number string `json:"number"`
			Name   string `json:"name"`
		} `json:"mentions"`
		Quote *struct {
			Number string `json:"authorNumber"`
			Text   string `json:"text"`
			Files  []file `json:"attachments"`
		} `json:"quote"`
		Files    []file     `json:"attachments"`
		Sticker  *struct{}  `json:"sticker"`
		Poll     *struct{}  `json:"pollCreate"`
		Payment  *struct{}  `json:"payment"`
		Contacts []struct{} `json:"contacts"`
	} `json:"dataMessage"`
}

type file struct {
	ID        string `json:"id"`
	Name      string `json:"filename"`
	MediaType string `json:"contentType"`
	Size      int64  `json:"size"`
	Voice     bool   `json:"isVoiceNote"`
}

func attachmentsOf(files []file) (all []messaging.Attachment) {
	for _, f := range files {
		all = append(all, messaging.Attachment{Ref: f.ID, Name: f.Name, MediaType: f.MediaType, Size: f.Size, Voice: f.Voice})
	}
	return all
}

// translate gives no message for receipts, reactions, or copies from the number's other devices.
func translate(line []byte, bot string) []channel.Incoming {
	var event struct {
		Envelope envelope `json:"envelope"`
	}
	if data, ok := bytes.CutPrefix(line, []byte("data:")); !ok || json.Unmarshal(data, &event) != nil {
		return nil
	}
	e := event.Envelope
	account, m := cmp.Or(e.Number, e.UUID), e.Data
	in := channel.Incoming{
		ID: fmt.Sprintf("%s/%d", cmp.Or(e.UUID, account), e.Time), Account: account, Name: e.Name, Bot: account == bot, Text: m.Text,
		From: messaging.Address{Platform: Platform, Chat: cmp.Or(m.Group.ID, account), Group: m.Group.ID != ""},
	}
	for _, mention := range m.Mentions {
		cut := false
		if mention.Number == bot {
			in.Text, cut = channel.CutMention(in.Text, placeholder)
			in.Addressed = true
		}
		if !cut {
			in.Text = strings.Replace(in.Text, placeholder, "@"+mention.Name, 1)
		}
	}
	if m.Quote != nil {
		if in.Quote, in.QuoteAccount = channel.WithFileNames(m.Quote.Text, attachmentsOf(m.Quote.Files)), cmp.Or(m.Quote.Number, messaging.UnknownAccount); m.Quote.Number == bot {
			in.QuoteAccount, in.Addressed = "", true
		}
	}
	in.Attachments = attachmentsOf(m.Files)
	switch {
	case m.Sticker != nil:
		in.Text += "[sticker]"
	case m.Poll != nil:
		in.Unreadable = "a poll"
	case m.Payment != nil:
		in.Unreadable = "a payment"
	case len(m.Contacts) > 0:
		in.Unreadable = "a contact card"
	}
	return channel.Worded(in)
}

func listen(ctx context.Context, cfg *config.Config, l platform.Listening) error {
	if cfg.Env[AccountVariable] == "" {
		return nil
	}
	c, err := newClient(cfg)
	if err != nil {
		return err
	}
	address := strings.TrimRight(cfg.Env[URLVariable], "/") + "/api/v1/events?account=" + url.QueryEscape(c.account)
	return socket.Hold(ctx, l, Platform, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		response, err := cfg.ServiceClient().Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("the daemon answered %d; check %s and %s", response.StatusCode, URLVariable, AccountVariable)
		}
		lines := bufio.NewScanner(response.Body)
		lines.Buffer(nil, maxEventBytes)
		for err == nil && lines.Scan() {
			err = socket.Offer(ctx, l, translate(lines.Bytes(), c.account))
		}
		return cmp.Or(err, lines.Err(), io.EOF)
	})
}
