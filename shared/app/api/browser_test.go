//go:build browser

package api

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/state/memory"
	"talaria/shared/state/skill"
	"talaria/shared/state/token"
	"talaria/shared/systemtest/agenttest"
	"talaria/shared/tool/browser"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page")

const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script> [a](javascript:alert(1))`

func planner(r modeltest.Request) (reply modeltest.Reply) {
	switch last := r.Last(); {
	case strings.Contains(last.Text, "<img"):
		reply.Text = markup
	case last.Role == model.User:
		reply = modeltest.Call("skill_view", `{"name":"meal-plan"}`)
	case strings.Contains(last.Text, "pantry"):
		reply = modeltest.Call("clarify", `{"question":"How many are eating?","choices":["Two","Four"]}`)
	default:
		reply.Pace = 25 * time.Millisecond
		reply.Text = "Here is the plan, with **no mushrooms**:\n\n| Day | Dinner | Time |\n|---|---|---|\n| Monday | Lentil soup | 30 min |\n" +
			"| Tuesday | Chickpea curry | 25 min |\n| Wednesday | Spinach pie | 45 min |\n\nShall I write the shopping list?"
	}
	reply.Delay, reply.Usage = 150*time.Millisecond, model.Usage{Input: 400, CacheRead: 3200, Output: 60 + len(reply.Text)/4, MicroUSD: 3100, Priced: true}
	return reply
}

type user struct {
	browser.Page
	t *testing.T
}

func (u user) send(method string, arguments map[string]any) json.RawMessage {
	u.t.Helper()
	result, err := u.Send(u.t.Context(), method, arguments)
	must(u.t, err)
	return result
}

// until waits for an expression to be true, across page loads.
func (u user) until(format string, args ...any) {
	u.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if value, _ := u.Evaluate(u.t.Context(), "document.readyState == 'complete' && !!("+expression+")"); value == "true" {
			return
		}
		if time.Now().After(deadline) {
			text, _ := u.Evaluate(u.t.Context(), "document.body.innerText")
			u.t.Fatalf("%s never held; the page says:\n%s", expression, text)
		}
	}
}

func (u user) sees(text string) {
	u.t.Helper()
	u.until("document.body.innerText.includes(%q)", text)
}

// choose uses a link or button with the keyboard.
func (u user) choose(label string) {
	u.t.Helper()
	u.until("(e => e && (e.focus(), e == document.activeElement))([...document.querySelectorAll('a, button, summary')].find(e => e.innerText.startsWith(%q)))", label)
	must(u.t, u.Press(u.t.Context(), "Enter"))
}

func (u user) write(selector, text string) {
	u.t.Helper()
	u.until("(e => e && (e.focus(), e.select(), true))(document.querySelector(%q))", selector)
	u.send("Input.insertText", map[string]any{"text": text})
}

func (u user) submit(selector, text string) {
	u.t.Helper()
	u.write(selector, text)
	must(u.t, u.Press(u.t.Context(), "Enter"))
}

// look checks that a page fits a phone and a desktop, and that its fields have labels.
func (u user) look(name, text string) {
	u.t.Helper()
	u.sees(text)
	u.until("[...document.querySelectorAll('textarea, input:not([type=hidden])')].every(e => e.labels.length || e.ariaLabel)")
	for _, screen := range []struct {
		width  int
		scheme string
	}{{375, "dark"}, {1100, "light"}} {
		u.send("Emulation.setDeviceMetricsOverride", map[string]any{"width": screen.width, "height": 760, "deviceScaleFactor": 1, "mobile": false})
		u.send("Emulation.setEmulatedMedia", map[string]any{"features": []map[string]string{{"name": "prefers-color-scheme", "value": screen.scheme}}})
		u.until("innerWidth == %d && document.documentElement.scrollWidth <= innerWidth", screen.width)
		if *screenshots != "" {
			var picture struct{ Data []byte }
			must(u.t, json.Unmarshal(u.send("Page.captureScreenshot", nil), &picture))
			must(u.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, screen.width)), picture.Data, 0o600))
		}
	}
}

func TestTheMainPathsInChromium(t *testing.T) {
	w := newWorld(t, agenttest.Setup{Script: planner, YAML: "security:\n  allow_private_urls: true\n"})
	w.writeSkill(ownerScope, "meal-plan", "1. Look at the pantry list.", skill.Provenance{Author: skill.Person, Origin: "the command line"})
	w.writeSkill(ownerScope, "meal-plan", "1. Look at the pantry list.\n2. Leave out mushrooms.", skill.Provenance{Author: skill.Person})
	w.writeSkill(ownerScope, "meal-plan", "1. Look at the pantry list.\n2. Prefer what is in season.", skill.Provenance{Author: skill.Review, Taint: "web_extract"})
	w.remember(memory.User, "Vegetarian.")
	w.addJob("Send me the weather")
	server := httptest.NewServer(w.handler)
	t.Cleanup(server.Close)
	must(t, w.tokens.SetSite(t.Context(), token.Site{URL: server.URL}))
	link, err := w.tokens.Link(t.Context(), "main", token.Owner(), time.Hour)
	must(t, err)
	chromium := browser.New(browser.Options{Dialer: w.Config.Dialer(), NoSandbox: true})
	t.Cleanup(chromium.Close)
	page, err := chromium.Page(t.Context(), "owner")
	must(t, err)
	u := user{page, t}

	u.send("Page.navigate", map[string]any{"url": link})
	u.look("sign-in", "It works once")
	u.choose("Sign in")
	u.submit("textarea", "Plan dinners for Monday to Wednesday")
	u.choose("Four")
	u.until("document.querySelector('#live[data-busy=false]') && document.querySelector('.answer table')")
	u.look("chat", "Lentil soup")
	u.choose("Timeline")
	u.look("timeline", "skill_view")
	u.choose("Sessions")
	u.look("sessions", "Plan dinners")
	u.submit("[name=q]", "chickpea")
	u.look("search", "Chickpea")

	u.choose("Chat")
	u.submit("textarea", markup)
	u.until("[...document.querySelectorAll('.answer')].pop().innerText.includes('<script>')")
	u.until("!document.querySelector('#log img, #log script, #log a[href^=javascript]') && document.title != 'ran'")

	u.choose("Memory")
	u.write("#user", "Vegetarian.\n§\nDislikes mushrooms.")
	u.choose("Save")
	u.until("document.querySelectorAll('.list li').length == 2")
	u.look("memory", "Dislikes mushrooms")
	u.choose("Undo")
	u.until("document.querySelector('#user').value == 'Vegetarian.'")

	u.choose("Skills")
	u.look("skills", "+2. Prefer what is in season.")
	u.choose("Approve")
	u.until("!document.querySelector('.notice')")
	u.choose("meal-plan")
	u.look("skill", "What version 3 changed")
	u.choose("Roll back to 2")
	u.sees("What version 2 changed")

	u.choose("Jobs")
	u.look("jobs", "Send me the weather")
	u.choose("Send me the weather")
	u.choose("Run now")
	u.until("document.querySelector('.list li')")
	u.choose("Pause")
	u.look("job", "Resume")

	u.choose("Spending")
	u.look("spending", "By model")
	u.choose("People")
	u.choose("Telegram")
	u.look("people", "Check and connect")
	u.choose("Sign out")
	u.look("signed-out", "You are not signed in")
	if logged := u.Console(); len(logged) > 0 {
		t.Errorf("the console holds %q", logged)
	}
}
