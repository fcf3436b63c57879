package sms

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // Twilio's choice.
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
)

const maxMedia = 10

type receiver struct{ token, url string }

func (r receiver) Receive(request *http.Request, body []byte) (channel.Delivery, error) {
	form, err := url.ParseQuery(string(body))
	if !slices.ContainsFunc(r.addresses(request), func(address string) bool {
		return channel.SameSecret(request.Header.Get("X-Twilio-Signature"), signature(r.token, address, form))
	}) {
		return channel.Delivery{}, channel.ErrForged
	}
	if err != nil {
		return channel.Delivery{}, channel.ErrMalformed
	}
	delivery := channel.Delivery{Response: []byte("<Response/>"), ResponseType: "text/xml"}
	sender := form.Get("From")
	in := channel.Incoming{
		ID: cmp.Or(form.Get("MessageSid"), form.Get("SmsSid")), Account: sender, Text: form.Get("Body"),
		From: messaging.Address{Platform: Platform, Chat: sender},
	}
	for i := range maxMedia {
		if ref := form.Get("MediaUrl" + strconv.Itoa(i)); ref != "" {
			in.Attachments = append(in.Attachments, messaging.Attachment{Ref: ref, MediaType: form.Get("MediaContentType" + strconv.Itoa(i))})
		}
	}
	// Twilio itself answers STOP and HELP. A status callback is about a message of ours.
	if in.ID != "" && sender != "" && !form.Has("OptOutType") && cmp.Or(form.Get("MessageStatus"), "received") == "received" {
		delivery.Messages = channel.Worded(in)
	}
	return delivery, nil
}

// addresses lists what Twilio may have signed: a proxy hides the scheme, and the port is signed only sometimes.
func (r receiver) addresses(request *http.Request) (all []string) {
	configured, _, _ := strings.Cut(r.url, "#")
	seen := cmp.Or(request.Header.Get("X-Forwarded-Host"), request.Host) + request.URL.RequestURI()
	for _, address := range []string{configured, "https://" + seen, "http://" + seen} {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" {
			continue
		}
		if port := parsed.Port(); port != "" {
			parsed.Host = strings.TrimSuffix(parsed.Host, ":"+port)
		} else {
			parsed.Host += map[string]string{"https": ":443", "http": ":80"}[parsed.Scheme]
		}
		all = append(all, address, parsed.String())
	}
	return all
}

func signature(token, address string, form url.Values) string {
	mac := hmac.New(sha1.New, []byte(token))
	mac.Write([]byte(address))
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(form[name]))) {
			mac.Write([]byte(name + value))
		}
	}
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
