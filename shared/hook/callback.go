package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"talaria/shared/base/clip"
	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/tool/service"
)

// maxText bounds, in characters, each text that is sent or taken. Arguments are sent whole, to be judged whole.
const maxText = 20_000

// Callback posts events to an address, signed.
type Callback struct {
	Settings config.Callback
	Env      config.Env
	Client   *http.Client
	Redact   func(string) string
}

func (c Callback) Handle(ctx context.Context, event Event) (Verdict, error) {
	if !c.wants(event) {
		return Verdict{}, nil
	}
	verdict, err := c.post(ctx, event)
	if err != nil && c.Settings.FailOpen && event.Name == PreToolCall {
		return Verdict{}, nil
	}
	return verdict, err
}

func (c Callback) wants(event Event) bool {
	if !slices.Contains(c.Settings.Events, string(event.Name)) {
		return false
	}
	if event.Tool == "" || c.Settings.Matcher == "" {
		return true
	}
	matched, err := regexp.MatchString("^(?:"+c.Settings.Matcher+")$", event.Tool)
	return matched || err != nil
}

func (c Callback) post(ctx context.Context, event Event) (Verdict, error) {
	secret := cmp.Or(c.Settings.Secret, c.Env[c.Settings.SecretEnv])
	if secret == "" || config.Unset(secret) != "" {
		return Verdict{}, errors.New("the variable that holds the hook's secret is not set")
	}
	body, err := json.Marshal(c.clean(event))
	if err != nil {
		return Verdict{}, fmt.Errorf("encode the event: %w", err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	api := service.API{Name: "the hook", BaseURL: c.Settings.URL, Client: c.Client, Header: http.Header{
		"X-Talaria-Event": {string(event.Name)}, "X-Talaria-Timestamp": {now}, "X-Talaria-Signature-256": {"sha256=" + channel.HexHMAC(secret, now+".", body)},
	}}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(c.Settings.Timeout, 5))*time.Second)
	defer cancel()
	response, err := api.Send(ctx, "", "application/json", body)
	if err != nil || event.Name != PreToolCall && event.Name != PreLLMCall || len(bytes.TrimSpace(response.Body)) == 0 {
		return Verdict{}, err
	}
	answer, err := service.Decode[struct{ Action, Decision, Message, Reason, Context string }](response, nil)
	verdict := Verdict{Context: clip.Runes(answer.Context, maxText)}
	if strings.EqualFold(cmp.Or(answer.Action, answer.Decision), "block") {
		verdict.Block = clip.Runes(cmp.Or(answer.Message, answer.Reason, "no reason was given"), maxText)
	}
	return verdict, err
}

func (c Callback) clean(event Event) Event {
	for _, text := range []*string{&event.UserMessage, &event.Response, &event.Result} {
		*text = clip.Runes(c.Redact(*text), maxText)
	}
	if arguments := c.Redact(string(event.Arguments)); arguments == "" || json.Valid([]byte(arguments)) {
		event.Arguments = json.RawMessage(arguments)
	} else {
		event.Arguments, _ = json.Marshal(arguments) // A string always encodes.
	}
	return event
}
