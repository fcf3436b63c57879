package toolscenarios

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/hook"
)

func TestHooksSeeATurnInOrder(t *testing.T) {
	var seen []string
	w, _ := newHome(t, "", func(o *agent.Options) {
		o.Hooks = []hook.Hook{hook.Func(func(_ context.Context, event hook.Event) (hook.Verdict, error) {
			seen = append(seen, string(event.Name)+"("+event.Tool+")")
			return hook.Verdict{}, nil
		})}
	})
	w.Ask(through("ha_list_services", `{}`))
	w.Ask("Thanks")
	w.Ask("/new")
	const call, end = "pre_api_request() post_api_request() ", "post_llm_call() on_session_end() "
	want := "on_session_start() pre_llm_call() " + call + "pre_tool_call(ha_list_services) post_tool_call(ha_list_services) " + call + end +
		"pre_llm_call() " + call + end + "on_session_reset()"
	if got := strings.Join(seen, " "); got != want {
		t.Errorf("events:\n got %s\nwant %s", got, want)
	}
}

func TestSignedCallbackBlocksAToolAndAddsContext(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("hook-secret-1"))
		fmt.Fprintf(mac, "%s.%s", r.Header.Get("X-Talaria-Timestamp"), body)
		if r.Header.Get("X-Talaria-Signature-256") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
			w.WriteHeader(http.StatusForbidden)
		}
		lacks(t, string(body), "hass-token-1234")
		fmt.Fprint(w, `{"action":"block","message":"not at night","context":"It is raining."}`)
	}))
	defer server.Close()
	w, home := newHome(t, "hooks: {outbound: [{url: "+server.URL+", secret: hook-secret-1, events: [pre_tool_call, pre_llm_call], matcher: ha_call.*}]}")
	contains(t, w.Ask("My token is hass-token-1234\n"+through("ha_call_service", unlock)), "not at night")
	lacks(t, home.requests(), "unlock")
	contains(t, w.Ask(through("ha_list_services", `{}`)), "turn_on")
	first := w.Model.Requests()[0]
	contains(t, first.Last().Text, "It is raining.")
	lacks(t, first.System, "It is raining.")
}

func TestBrokenCallbackBlocksToolsUnlessItFailsOpen(t *testing.T) {
	broken := newStandIn(t, "", nil)
	for failOpen, want := range map[bool]string{false: "a hook blocked it", true: "turn_on"} {
		w, _ := newHome(t, fmt.Sprintf("hooks: {outbound: [{url: %s, secret: hook-secret-1, events: [pre_tool_call, pre_llm_call], fail_open: %t}]}", broken.URL, failOpen))
		contains(t, w.Ask(through("ha_list_services", `{}`)), want)
	}
}
