// Package dashboard serves an agent's pages.
//
// They are plain HTML and forms; one small script keeps the chat live. Each page reads
// only the scope of the signed-in person, which no parameter can change.
package dashboard

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/admin"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/rate"
	"talaria/shared/state/skill"
	"talaria/shared/state/token"
)

const (
	root         = "/dashboard/"
	maxFormBytes = 4 << 20
	policy       = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

//go:embed static
var files embed.FS

// Agent is the parts and operations that the pages call.
type Agent struct {
	admin.Agent
	Admin  admin.Admin
	People people.Store
}

// Server serves /dashboard/.
type Server struct {
	// Identify returns token.ErrInvalid for a secret that opens nothing.
	Identify func(ctx context.Context, secret string) (token.Token, Agent, error)
	Tokens   token.Store
	Log      *slog.Logger

	markdown        func(string) g.Node
	reads, failures *rate.Local
}

// visit is one request. Until it is authorised, it has no Agent.
type visit struct {
	Server
	Agent
	w     http.ResponseWriter
	r     *http.Request
	token token.Token
	zone  *time.Location
}

func (v *visit) scope() string { return conversation.PersonScope(v.token.Holder.Person) }

func (v *visit) owner() bool { return v.token.Holder.Role == conversation.Owner }

type action func(*visit, context.Context) error

func routes() map[string]action {
	return map[string]action{
		"GET /dashboard/{$}":                     (*visit).chat,
		"GET /dashboard/chat/log":                (*visit).chatLog,
		"GET /dashboard/chat/live":               (*visit).chatLive,
		"POST /dashboard/chat":                   (*visit).say,
		"GET /dashboard/sessions":                (*visit).sessions,
		"GET /dashboard/sessions/{id}":           (*visit).timeline,
		"GET /dashboard/memory":                  (*visit).memory,
		"POST /dashboard/memory/{target}":        (*visit).saveMemory,
		"POST /dashboard/memory/changes/{id}":    (*visit).undoMemory,
		"POST /dashboard/memory/proposals/{id}":  (*visit).decideMemory,
		"GET /dashboard/skills":                  (*visit).skills,
		"GET /dashboard/skills/{name}":           (*visit).skill,
		"POST /dashboard/skills/{name}/rollback": (*visit).rollbackSkill,
		"POST /dashboard/skills/{name}/decision": (*visit).decideSkill,
		"GET /dashboard/jobs":                    (*visit).jobs,
		"GET /dashboard/jobs/{id}":               (*visit).job,
		"POST /dashboard/jobs/{id}":              (*visit).changeJob,
		"GET /dashboard/spending":                (*visit).spending,
		"GET /dashboard/people":                  ownerOnly((*visit).people),
		"POST /dashboard/people/channels/{name}": ownerOnly((*visit).connect),
		"POST /dashboard/people/tokens/{id}":     ownerOnly((*visit).revoke),
		"POST /dashboard/people/pairing":         ownerOnly((*visit).decidePairing),
		"POST /dashboard/sign-out":               (*visit).signOut,
	}
}

// Patterns lists the routes that need a signed-in browser.
func Patterns() (patterns []string) {
	for pattern := range routes() {
		patterns = append(patterns, pattern)
	}
	return patterns
}

// Handler builds the routes.
func (s Server) Handler() http.Handler {
	s.markdown = newMarkdown()
	s.reads, s.failures = &rate.Local{Limit: rate.ReadsPerMinute}, &rate.Local{Limit: rate.FailedSignInsPerMinute}
	mux := http.NewServeMux()
	handle := func(pattern string, steps ...action) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			v := &visit{Server: s, w: w, r: r}
			for _, step := range steps {
				if err := step(v, r.Context()); err != nil {
					v.fail(err)
					return
				}
			}
		})
	}
	for pattern, serve := range routes() {
		handle(pattern, (*visit).authorise, (*visit).readForm, (*visit).throttle, serve)
	}
	handle("GET "+token.SignInPath, (*visit).offerSignIn)
	handle("POST "+token.SignInPath, (*visit).readForm, (*visit).signIn)
	mux.Handle("GET /dashboard/static/{file}", http.StripPrefix(root, http.FileServerFS(files)))
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		protected.ServeHTTP(w, r)
	})
}

var errNotFound = errors.New("there is nothing of that name here")

func ownerOnly(serve action) action {
	return func(v *visit, ctx context.Context) error {
		if !v.owner() {
			return admin.ErrOwnerOnly
		}
		return serve(v, ctx)
	}
}

func (v *visit) readForm(context.Context) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	return v.r.ParseForm()
}

// throttle counts a form as one of its person's messages, unless it only stops a turn or signs out.
func (v *visit) throttle(ctx context.Context) error {
	agent, person := v.Config.Agent, v.token.Holder.Person
	stops := v.r.URL.Path == root+"chat" && v.field("text") == "/stop" || v.r.URL.Path == root+"sign-out"
	if v.r.Method == http.MethodPost && !stops {
		return rate.Take(ctx, v.Conversations.Store.Table, agent, person, v.Config.Budget.MessagesPerMinute)
	}
	return v.reads.Take(agent + "/" + person)
}

func (v *visit) field(name string) string { return v.r.PostForm.Get(name) }

// seeOther ends a form's request, so that reloading the page does not send it again.
func (v *visit) seeOther(address string, err error) error {
	if err == nil {
		http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	}
	return err
}

func (v *visit) fail(err error) {
	if errors.Is(err, token.ErrInvalid) && v.r.URL.Path == token.SignInPath {
		err = cmp.Or(v.failures.Take(rate.Client(v.r)), err)
	}
	status, text := http.StatusBadRequest, err.Error()
	switch exceeded, throttled := errors.AsType[*rate.Exceeded](err); {
	case throttled:
		exceeded.SetRetryAfter(v.w.Header())
		status = http.StatusTooManyRequests
	case errors.Is(err, token.ErrInvalid):
		v.token = token.Token{}
		v.show(http.StatusUnauthorized, signedOut())
		return
	case errors.Is(err, admin.ErrOwnerOnly), errors.Is(err, admin.ErrHostOnly):
		status = http.StatusForbidden
	case errors.Is(err, errNotFound), errors.Is(err, conversation.ErrNoSession), errors.Is(err, skill.ErrNoSkill):
		status = http.StatusNotFound
	case v.Redact == nil:
		v.Log.ErrorContext(v.r.Context(), "a dashboard request failed", "route", v.r.Pattern, "error", err)
		status, text = http.StatusInternalServerError, "the request failed on the server, whose log says why"
	case v.r.Method == http.MethodGet:
		status = http.StatusInternalServerError
	}
	v.show(status, page{name: "problem", title: "That did not work", problem: text, body: h.P(link(path(v.section()), "Go back"))})
}
