package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

func world(t *testing.T, name string, service http.HandlerFunc) *agenttest.World {
	prefix := strings.ToUpper(name)
	return agenttest.New(t, agenttest.Setup{
		Script: func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "saw " + r.Last().Text} },
		YAML:   "memory: {provider: " + name + "}", Env: map[string]string{prefix + "_API_KEY": "key-of-the-service", prefix + "_BASE_URL": "http://service.test"},
		Options: func(o *agent.Options) {
			models := o.HTTP.Transport
			o.HTTP = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.URL.Host == "service.test" {
					return modeltest.Transport{Handler: service}.RoundTrip(r)
				}
				return models.RoundTrip(r)
			})}
		},
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The routes and fields are those of each service's Python SDK.
func TestWhatIsSyncedIsRecalledForThatPersonOnly(t *testing.T) {
	for name, api := range map[string]struct{ scheme, add, search, answer string }{
		"mem0":        {"Token", `^/v3/memories/add/ {"messages":\[{"role".*"user_id"`, `^/v3/memories/search/ {"query".*"filters":{"user_id"`, `{"results":[{"memory":%q}]}`},
		"supermemory": {"Bearer", `^/ns/[\w-]+/document {"content"`, `^/ns/[\w-]+/search {"query"`, `{"results":[{"chunk":%q}]}`},
		"honcho":      {"Bearer", `^/v3/workspaces/[\w-]+/sessions/\w+/messages {"messages":.*"peer_id"`, `^/v3/workspaces/[\w-]+/peers/user/representation {"search_query"`, `{"representation":%q}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				known := map[string]string{}
				w := world(t, name, func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					request := r.URL.Path + " " + string(body)
					user := regexp.MustCompile(`talaria-\w+`).FindString(request)
					switch {
					case r.Header.Get("Authorization") != api.scheme+" key-of-the-service":
						t.Errorf("wrong authorization for %s", request)
					case regexp.MustCompile(api.add).MatchString(request):
						known[user] += regexp.MustCompile(`I row a canoe`).FindString(request)
					case !regexp.MustCompile(api.search + `|^/v3/workspaces(/[\w-]+/sessions)? {"id"`).MatchString(request):
						t.Errorf("unknown request %s", request)
					}
					fmt.Fprintf(w, api.answer, known[user])
				})
				w.Ask("I row a canoe")
				w.Ask("/new")
				if own, other := w.Ask("my hobby?"), w.AskAs("bo", "my hobby?"); !strings.Contains(own, `"I row a canoe"`) || strings.Contains(other, "canoe") {
					t.Errorf("the owner got %q, and another person %q", own, other)
				}
			})
		})
	}
}

func TestAServiceThatHangsCostsHalfASecondOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := world(t, "mem0", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		for _, want := range []time.Duration{500 * time.Millisecond, 0} {
			w.Send(w.Input("owner", "hello"))
			start := time.Now()
			err := w.Host.Work(t.Context(), w.Store.TakeDoorbells()[0])
			if took := time.Since(start); took != want || err != nil {
				t.Errorf("the turn took %s and gave %v, want %s", took, err, want)
			}
		}
	})
}
