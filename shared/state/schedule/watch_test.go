package schedule_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"talaria/shared/app/agent"
	"talaria/shared/model/modeltest"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/systemtest/agenttest"
)

const allowLoopback = "security: {allow_private_urls: true}"

// watching makes a job, and returns what runs it once and gives the messages that it sent.
func watching(t *testing.T, w *agenttest.World, draft schedule.Draft) (look func() string) {
	t.Helper()
	w.Ask("/sethome")
	jobs := w.Agent().Jobs
	draft.Schedule, draft.Prompt = new("every 1d"), new("News:")
	job, err := jobs.Compose(t.Context(), schedule.Terminal(), "k", draft)
	must(t, err)
	job, err = jobs.Create(t.Context(), job)
	must(t, err)
	return func() string {
		_, err := jobs.RunNow(t.Context(), job, rand.Text())
		must(t, err)
		return during(w, 0)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &server.URL
}

func TestAWatchCallsTheModelOnlyForNews(t *testing.T) {
	var issues atomic.Value
	issues.Store(`{"title":"Old bug","user":{"login":"ann"},"seen":"%s"}`)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "authorization", r.Header.Get("Authorization"), "Bearer a-secret-value")
		fmt.Fprintf(w, "\ufeff["+issues.Load().(string)+"]\r\n", rand.Text())
	})
	script := modeltest.Sequence(modeltest.Reply{Status: 400, Error: "broken"}, modeltest.Reply{Text: "One new issue"})
	w := agenttest.New(t, agenttest.Setup{Script: script, YAML: allowLoopback, Env: map[string]string{"GITHUB_TOKEN": "a-secret-value"}})
	look := watching(t, w, schedule.Draft{URL: url, Secret: new("GITHUB_TOKEN"), Fields: &[]string{"title, user.login"}})
	equal(t, "with no change", look()+look(), "")
	equal(t, "model calls", len(w.Model.Requests()), 0)

	issues.Store(`{"title":"New bug a-secret-value"},` + issues.Load().(string))
	contains(t, look(), "did not run through")
	equal(t, "the news that the failed run saw", look(), "One new issue")
	if prompt := lastPrompt(w); !strings.Contains(prompt, "title: New bug") || strings.Contains(prompt, "Old bug") || strings.Contains(prompt, "a-secret-value") {
		t.Errorf("the model was told %q", prompt)
	}
	equal(t, "afterwards", look(), "")
	equal(t, "the chat is tainted", strings.Contains(w.Ask("/status"), "Tainted"), false)
	contains(t, history(t, w, allJobs(t, w)[0]), "unchanged, run by hand|ok, ", "|baseline")
}

func TestAPageIsComparedByItsText(t *testing.T) {
	var price atomic.Int64
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<html><script>%s</script><h1>Shop</h1><p>Price: <b>%d</b></p>", rand.Text(), price.Load())
	})
	w := agenttest.New(t, agenttest.Setup{YAML: allowLoopback})
	look := watching(t, w, schedule.Draft{URL: url, NoAgent: new(true)})
	equal(t, "with no change", look()+look(), "")
	price.Store(9)
	equal(t, "after a change", look(), "News:\n\nPrice: 9")
}

// printing is a workspace whose commands all end in one way.
type printing struct {
	sandbox.Workspace
	outcome *sandbox.Outcome
}

func (p printing) Run(context.Context, sandbox.Command) (sandbox.Outcome, error) {
	return *p.outcome, nil
}

func TestAScriptsOutputIsWatched(t *testing.T) {
	outcome := sandbox.Outcome{Output: "a\nb\n"}
	w := agenttest.New(t, agenttest.Setup{Options: func(o *agent.Options) {
		o.Sandbox = func(place sandbox.Place) sandbox.Workspace {
			return printing{sandbox.Unavailable("test", nil)(place), &outcome}
		}
	}})
	look := watching(t, w, schedule.Draft{Script: new("ls"), NoAgent: new(true)})
	equal(t, "at first", look(), "")
	outcome.Output = "b\r\na\r\n"
	equal(t, "in another order", look(), "")
	outcome.Output = "a\nc\nb"
	equal(t, "with a new line", look(), "News:\n\nc")
	outcome = sandbox.Outcome{Output: "no such folder", ExitCode: 2}
	contains(t, look(), "code 2: no such folder")
}

// communal is a sandbox that does not keep people's files apart.
type communal struct{ printing }

func (communal) Traits() sandbox.Traits { return sandbox.Traits{Name: "test", Shared: true} }

func TestAScriptIsRefusedWhereACommandWouldBe(t *testing.T) {
	for name, tc := range map[string]struct {
		yaml, want string
		role       conversation.Role
	}{
		"the owner's runs":             {"", "baseline", conversation.Owner},
		"a denied command":             {`approvals: {deny: ["git push*"]}`, "approvals.deny forbids", conversation.Owner},
		"a preset that is turned off":  {"agent: {disabled_toolsets: [debugging]}", "need the terminal toolset", conversation.Owner},
		"a member in a shared sandbox": {"", "only the owner can run commands", conversation.Member},
	} {
		t.Run(name, func(t *testing.T) {
			w := agenttest.New(t, agenttest.Setup{YAML: tc.yaml, Options: func(o *agent.Options) {
				o.Sandbox = func(place sandbox.Place) sandbox.Workspace {
					return communal{printing{sandbox.Unavailable("test", nil)(place), &sandbox.Outcome{}}}
				}
			}})
			jobs, scene := w.Agent().Jobs, schedule.Terminal()
			scene.Input.Sender.Role = tc.role
			job, err := jobs.Compose(t.Context(), scene, "k", schedule.Draft{Schedule: new("every 1d"), Script: new("git push"), NoAgent: new(true), Deliver: new("local")})
			must(t, err)
			job, err = jobs.Create(t.Context(), job)
			must(t, err)
			_, err = jobs.RunNow(t.Context(), job, "run")
			must(t, err)
			during(w, 0)
			contains(t, history(t, w, job), tc.want)
		})
	}
}

func TestAWatchKeepsToItsGuards(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was reached") })
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, *other, http.StatusFound) })
	closed := agenttest.New(t, agenttest.Setup{})
	contains(t, watching(t, closed, schedule.Draft{URL: other})(), "address is not public")
	open := agenttest.New(t, agenttest.Setup{YAML: allowLoopback, Env: map[string]string{"A_TOKEN": "a-secret-value"}})
	contains(t, watching(t, open, schedule.Draft{URL: redirect, Secret: new("A_TOKEN")})(), "the secret must not follow")
}
