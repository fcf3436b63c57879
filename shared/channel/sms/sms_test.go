package sms

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"talaria/shared/channel/channeltest"
	"talaria/shared/channel/markup"
)

const token = "stand-in-auth-token"

func twilio(api *channeltest.API, w http.ResponseWriter, r *http.Request) {
	switch _, password, _ := r.BasicAuth(); {
	case password != token:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/2010-04-01/Accounts/AC1/IncomingPhoneNumbers.json" && r.FormValue("PhoneNumber") == "+1555":
		fmt.Fprint(w, `{"incoming_phone_numbers":[{"sid":"PN1"}]}`)
	case r.URL.Path == "/2010-04-01/Accounts/AC1/Messages.json" && r.FormValue("From") == "+1555" && markup.UTF16(r.FormValue("Body")) <= 1600:
		channeltest.Answer(w, 201, channeltest.Object{"sid": api.Show(channeltest.Post{Chat: r.FormValue("To"), Markup: r.FormValue("Body")})})
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func sign(t testing.TB, address, body string) *http.Request {
	form, _ := url.ParseQuery(body)
	signed := address
	for _, name := range slices.Sorted(maps.Keys(form)) {
		signed += name + form.Get(name)
	}
	return channeltest.NewRequest(t, address, body, "X-Twilio-Signature", base64.StdEncoding.EncodeToString(channeltest.HMAC(sha1.New, token, signed)))
}

func subject(t testing.TB) channeltest.Subject {
	api := channeltest.NewAPI(t, twilio)
	return channeltest.Subject{
		Description: Describe(), Person: "+4470001", Stranger: "+4470009", Sign: sign, Posts: api.Posts, Limit: 1600, Length: markup.UTF16,
		Env: map[string]string{APIVariable: api.URL, AccountVariable: "AC1", TokenVariable: token, NumberVariable: "+1555"},
		Request: func(t testing.TB, address string, event channeltest.Event) *http.Request {
			form := url.Values{"MessageSid": {fmt.Sprint("SM", event.ID)}, "From": {event.Account}, "Body": {event.Text}}
			if event.File {
				form.Set("MediaUrl0", api.URL+"/download")
			}
			return sign(t, address, form.Encode())
		},
		RateLimit: func() { api.Fail(429, `{"code":20429}`) }, Outage: func() { api.Fail(503, token) },
	}
}

func TestConformance(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) channeltest.Subject { return subject(t) })
}

func FuzzReceive(f *testing.F) { channeltest.Fuzz(f, subject(f)) }

func TestThePublishedSignaturesAreTaken(t *testing.T) {
	const body = "CallSid=CA1234567890ABCDE&Caller=%2B14158675309&Digits=1234&From=%2B14158675309&To=%2B18005551212"
	r := receiver{token: "12345", url: "https://mycompany.com/myapp.php?foo=1&bar=2" + retries}
	for proof, want := range map[string]bool{"RSOYDt4T1cUTdK1PDd93/VVr8B8=": true, "kvajT1Ptam85bY51eRf/AJRuM3w=": true, "RSOYDt4T1cUTdK1PDd93/VVr8B9=": false} {
		if _, err := r.Receive(channeltest.NewRequest(t, "http://proxy.test/", body, "X-Twilio-Signature", proof), []byte(body)); (err == nil) != want {
			t.Errorf("%s gave %v", proof, err)
		}
	}
}
