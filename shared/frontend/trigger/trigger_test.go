package trigger_test

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/webhook"
	"talaria/shared/frontend/trigger"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool"
)

const opened = `{"action":"opened","number":12345678901234567890,"issue":{"title":"Crash {action}","labels":[{"name":"bug"}]}}`

type route struct {
	*agenttest.World
	secret string
}

func newRoute(t *testing.T, secret string, filter schedule.Filter, draft schedule.Draft) route {
	t.Helper()
	shell := tool.New(tool.Tool{Name: "act", Toolset: "acting", Description: "Act."}, func(context.Context, tool.Call, struct{}) (tool.Result, error) {
		return tool.Result{}, nil
	})
	w := agenttest.New(t, agenttest.Setup{Script: modeltest.Say("summary"), Tools: []tool.Tool{shell}})
	w.Ask("/sethome")
	draft.Prompt = cmp.Or(draft.Prompt, new("{__event__} {number}: {issue.title} {absent}"))
	_, secret, err := trigger.Add(t.Context(), w.Agent().Jobs, "Git-Hub", secret, filter, draft)
	if err != nil {
		t.Fatal(err)
	}
	w.Config.Env[trigger.SecretVariable("git-hub")] = secret
	return route{w, secret}
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func github(secret, event, delivery, body string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, trigger.Path("main", "git-hub"), strings.NewReader(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign([]byte(secret), body)))
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", delivery)
	return request
}

func standard(secret string, age time.Duration, body string) *http.Request {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	request, at := httptest.NewRequest(http.MethodPost, trigger.Path("main", "git-hub"), strings.NewReader(body)), fmt.Sprint(time.Now().Add(-age).Unix())
	request.Header.Set("webhook-id", "msg_1")
	request.Header.Set("webhook-timestamp", at)
	request.Header.Set("webhook-signature", "v1,old v1,"+base64.StdEncoding.EncodeToString(sign(key, "msg_1."+at+"."+body)))
	return request
}

// post returns the status and what the chat was sent.
func (r route) post(request *http.Request) string {
	before, response := len(r.Chat.Texts()), httptest.NewRecorder()
	webhook.New(r.Store.Store, r.World, slog.New(slog.DiscardHandler)).ServeHTTP(response, request)
	r.Settle()
	return strings.ReplaceAll(fmt.Sprint(response.Code, r.Chat.Texts()[before:]), "⏰ **git-hub**\n\n", "")
}

func TestOnlySignedEventsThatPassTheFilterRunAndOnlyOnce(t *testing.T) {
	r := newRoute(t, "", schedule.Filter{Events: []string{"issues.opened", "alert"}, Match: map[string]string{"issue.labels.name": "bug"}}, schedule.Draft{})
	alert := `{"type":"alert",` + opened[1:]
	for _, tc := range []struct {
		name    string
		request *http.Request
		want    string
	}{
		{"GitHub", github(r.secret, "issues", "1", opened), "202 [summary]"},
		{"a redelivery", github(r.secret, "issues", "1", opened), "202 []"},
		{"a form", github(r.secret, "issues", "2", "payload="+url.QueryEscape(opened)), "202 [summary]"},
		{"another event", github(r.secret, "push", "3", opened), "200 []"},
		{"another label", github(r.secret, "issues", "4", strings.Replace(opened, "bug", "idea", 1)), "200 []"},
		{"a wrong secret", github("guess", "issues", "5", opened), "401 []"},
		{"not JSON", github(r.secret, "issues", "6", "{"), "400 []"},
		{"too large", github(r.secret, "issues", "7", strings.Repeat(" ", 1<<20)+opened), "413 []"},
		{"an old signature", standard(r.secret, time.Hour, alert), "401 []"},
		{"Standard Webhooks", standard(r.secret, 0, alert), "202 [summary]"},
		{"no signature", httptest.NewRequest(http.MethodPost, trigger.Path("main", "git-hub"), strings.NewReader(opened)), "401 []"},
		{"no route", httptest.NewRequest(http.MethodPost, trigger.Path("main", "other"), strings.NewReader(opened)), "404 []"},
	} {
		if got := r.post(tc.request); got != tc.want {
			t.Errorf("%s: %s, want %s", tc.name, got, tc.want)
		}
	}
	if got, want := r.Model.Requests()[0].Last().Text, "issues 12345678901234567890: Crash {action} (none)"; !strings.HasSuffix(got, want) {
		t.Errorf("the prompt is %q, want %q", got, want)
	}
	reply := r.Input("owner", "more?")
	reply.Quote = "⏰ git-hub\n\nsummary"
	r.Send(reply)
	r.Settle()
	if status := r.Ask("/status"); !strings.Contains(status, "the webhook git-hub") {
		t.Errorf("a reply to the result did not taint its chat: %s", status)
	}
	if err := trigger.Remove(t.Context(), r.Agent().Jobs, "git-hub"); err != nil {
		t.Fatal(err)
	}
	if got := r.post(github(r.secret, "issues", "8", opened)); got != "404 []" {
		t.Errorf("after removal: %s", got)
	}
}

func TestGitHubsPublishedSignatureVerifies(t *testing.T) {
	request := github("", "issues", "1", "Hello, World!")
	request.Header.Set("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	if got := newRoute(t, "It's a Secret to Everybody", schedule.Filter{}, schedule.Draft{}).post(request); got != "400 []" {
		t.Errorf("got %s, want it verified and then refused as not JSON", got)
	}
}

func TestARunOnlyReadsUnlessTheOwnerGrantsMore(t *testing.T) {
	for _, granted := range [][]string{nil, {"acting", "cronjob"}} {
		r := newRoute(t, "", schedule.Filter{}, schedule.Draft{Toolsets: &granted})
		r.post(github(r.secret, "issues", "1", opened))
		offered := map[string]bool{}
		for _, spec := range r.Model.Requests()[0].Tools {
			offered[spec.Name] = true
		}
		if offered["act"] != (granted != nil) || offered["memory"] || offered["cronjob"] || offered["terminal"] {
			t.Errorf("with %v granted, the run has %v", granted, offered)
		}
	}
}

func TestARouteCanPassEventsOnWithNoModel(t *testing.T) {
	r := newRoute(t, "", schedule.Filter{}, schedule.Draft{NoAgent: new(true), Prompt: new("New: {issue.title}")})
	got := r.post(github(r.secret, "ping", "0", "{}")) + r.post(github(r.secret, "issues", "1", opened))
	if got != "200 []202 [New: Crash {action}]" || len(r.Model.Requests()) > 0 {
		t.Errorf("got %s after %d model calls", got, len(r.Model.Requests()))
	}
}

func TestARouteStartsOnlySoManyRunsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoute(t, "", schedule.Filter{Events: []string{"issues"}}, schedule.Draft{})
		r.Config.Budget.MessagesPerMinute = 1
		// Neither what is unsigned nor what is filtered out uses up the allowance.
		got := r.post(github("wrong", "issues", "1", "{}")) + r.post(github(r.secret, "push", "2", "{}")) + r.post(github(r.secret, "issues", "3", "{}"))
		refused := httptest.NewRecorder()
		webhook.New(r.Store.Store, r.World, slog.New(slog.DiscardHandler)).ServeHTTP(refused, github(r.secret, "issues", "4", "{}"))
		if refused.Code != http.StatusTooManyRequests || refused.Header().Get("Retry-After") != "60" {
			t.Errorf("the second event got %d, %v", refused.Code, refused.Header())
		}
		time.Sleep(time.Minute)
		if got += r.post(github(r.secret, "issues", "4", "{}")); got != "401 []200 []202 [summary]202 [summary]" {
			t.Errorf("the other events got %s", got)
		}
	})
}
