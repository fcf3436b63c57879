package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"talaria/shared/model/modeltest"
)

func TestUnderServeAnInvitedOwnerIsNotTheHost(t *testing.T) {
	s := newServed(t, modeltest.Say("Hello"))
	s.environ = append(s.environ, "OPENAI_API_KEY=exported")
	talaria := func(args string) string {
		t.Helper()
		var out strings.Builder
		if code := run(t.Context(), strings.Fields(args), &environment{in: strings.NewReader(""), out: &out, errOut: t.Output(), environ: s.environ}); code != 0 {
			t.Fatalf("talaria %s = %d", args, code)
		}
		return out.String()
	}
	talaria("agent create guest")
	s.start(t)
	invitation, err := url.Parse(strings.Fields(talaria("agent invite guest"))[0])
	if err != nil {
		t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil) // It cannot fail.
	post := func(path string, form url.Values) string {
		t.Helper()
		response, err := (&http.Client{Jar: jar}).PostForm("http://"+invitation.Host+path, form)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return string(page)
	}
	post(invitation.Path, invitation.Query())

	var calls atomic.Int32
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer private.Close()
	page := post("/dashboard/people/channels/mattermost", url.Values{"MATTERMOST_URL": {private.URL}, "MATTERMOST_TOKEN": {"token"}, "own": {"me"}})
	if calls.Load() > 0 || !strings.Contains(page, "nothing was saved") {
		t.Errorf("the server made %d calls to a private address, and answered %.3000s", calls.Load(), page)
	}
	if budget := talaria("budget --agent guest"); !strings.Contains(budget, "ceiling") {
		t.Errorf("with the host's exported key, the budget is:\n%s", budget)
	}
}
