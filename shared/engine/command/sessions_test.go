package command_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"talaria/shared/model/modeltest"
	"talaria/shared/systemtest/agenttest"
)

// recount answers with what it was shown, so that a reply reveals the context.
func recount(r modeltest.Request) modeltest.Reply {
	var said []string
	for i := 0; i < len(r.Messages); i += 2 {
		text := r.Messages[i].Text
		said = append(said, text[strings.LastIndex(text, "\n")+1:])
	}
	return modeltest.Reply{Text: fmt.Sprintf("%s saw %s.", r.Model, strings.Join(said, "+"))}
}

func TestSessionCommands(t *testing.T) {
	// Each story alternates a message with a part of its reply. "bo: " makes a member send it.
	for name, story := range map[string][]string{
		"new forgets":              {"a", "saw a.", "/NEW  Trip", "new session", "b", "saw b.", "/title", "`Trip`"},
		"undo goes back a turn":    {"a", "", "b", "saw a+b.", "/undo", "`b`", "c", "saw a+c.", "/undo", "", "/undo", "`a`", "/undo", "no earlier message"},
		"retry asks again":         {"/retry", "no earlier message", "a", "", "b", "", "/retry", "saw a+b.", "c", "saw a+b+c."},
		"resume by title":          {"a", "", "/title Boats", "", "/new", "", "b", "", "/sessions", "`Boats`", "/resume boats", "Resumed", "c", "saw a+c."},
		"resume stays in scope":    {"a", "", "/title Boats", "", "bo: /resume Boats", "No such session", "bo: /sessions", "no sessions"},
		"model changes and resets": {"a", "test saw", "/model custom:other", "custom:other", "b", "other saw a+b.", "/model default", "", "c", "test saw"},
		"model is the owner's":     {"bo: /model custom:other", "Only the owner", "bo: /model", "custom:test"},
		"status reports":           {"a", "", "/status", "State: idle", "/status", "price unknown"},
		"mistakes are explained":   {"/nope", "no command /nope", "/busy loud", "queue, steer or interrupt", "/steer", "after /steer", "/help", "/resume"},
		"a late answer runs none":  {"/answer 12345678 1", "not open"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := agenttest.New(t, agenttest.Setup{Script: recount})
				for i := 0; i < len(story); i += 2 {
					person, text := "owner", story[i]
					if rest, ok := strings.CutPrefix(text, "bo: "); ok {
						person, text = "bo", rest
					}
					if got := w.AskAs(person, text); got == "" || !strings.Contains(got, story[i+1]) {
						t.Fatalf("%q gave %q, want %q", story[i], got, story[i+1])
					}
					w.Restart()
				}
			})
		})
	}
}
