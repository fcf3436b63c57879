// Package approval decides which actions wait for a person's yes, and keeps the yeses that last.
//
// It catches mistakes and slows an injected instruction down. It is no wall: the sandbox is.
package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// The answers to a request, as the ids of its choices.
const (
	Once    = "once"
	Session = "session"
	Always  = "always"
	Deny    = "deny"
)

// YoloNote is the key, among a session's notes, of the person who turned its approvals off.
const YoloNote = "yolo"

// SessionLabel is the key, among a profile's labels, of the session whose approvals a subagent shares.
const SessionLabel = "approval_session"

const subjectPrefix = "approval:"

// Gate asks for approvals on behalf of one agent's tools.
type Gate struct {
	Agent string
	Table store.Table
	// Off approves everything that is not denied.
	Off bool
	// Denied are patterns, with * for anything, of commands that never run.
	Denied []string
	// Judge, if set, may clear a command whose dangers are all low.
	Judge func(ctx context.Context, scene conversation.Scene, command string) bool
}

// NewGate reads an agent's settings. The judge is asked only in the mode "smart".
func NewGate(cfg *config.Config, table store.Table, judge ModelJudge) *Gate {
	gate := &Gate{Agent: cfg.Agent, Table: table, Off: cfg.Approvals.Mode == "off", Denied: cfg.Approvals.Deny}
	if cfg.Approvals.Mode == "smart" {
		gate.Judge = judge.Clears
	}
	return gate
}

// Request is an action that needs approval.
type Request struct {
	// Kinds are what a lasting approval would cover. With none, each such action is asked about.
	Kinds []string
	// Text is Markdown that shows the action in full, and says why it is asked about.
	Text string
}

// Beyond is for the Ask of a tool whose action reaches beyond the conversation. It asks only if the
// turn has read outside content. Kind is what a lasting approval covers, such as "send_message".
// Action is shown as it is, so it must hold the arguments that matter.
func (g *Gate) Beyond(ctx context.Context, scene conversation.Scene, kind, action string) (*conversation.Question, error) {
	if scene.Taint == "" {
		return nil, nil
	}
	return g.Ask(ctx, scene, Request{Kinds: []string{kind}, Text: Show(action) + "\n" + afterOutside(scene, "reaches beyond our conversation")})
}

// afterOutside is the reason for asking in a tainted turn.
func afterOutside(scene conversation.Scene, does string) string {
	source := strings.ReplaceAll(conversation.Title(scene.Taint), "`", "'")
	return fmt.Sprintf("This %s, and I have just read outside content (`%s`).", does, source)
}

// Waived reports whether a turn's approvals are turned off.
func (g *Gate) Waived(scene conversation.Scene) bool {
	person := scene.Input.Sender.Person
	return g.Off || scene.Input.Profile.Yolo || person != "" && scene.Session.Notes[YoloNote] == person
}

// Ask returns the question for a request, or nil if it is approved already.
func (g *Gate) Ask(ctx context.Context, scene conversation.Scene, request Request) (*conversation.Question, error) {
	if g.Waived(scene) {
		return nil, nil
	}
	choices := []conversation.Choice{{ID: Once, Label: "Allow once", Words: []string{"yes", "y", "ok", "approve", "allow"}}}
	if len(request.Kinds) > 0 {
		standing, err := g.List(ctx, scene.Input.Sender.Person)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(request.Kinds, func(kind string) bool { return !covers(standing, scene, kind) }) {
			return nil, nil
		}
		choices = append(choices, conversation.Choice{ID: Session, Label: "This session"}, conversation.Choice{ID: Always, Label: "Always"})
	}
	return &conversation.Question{
		Text:    "May I go ahead?\n" + request.Text,
		Choices: append(choices, conversation.Choice{ID: Deny, Label: "Deny", Words: []string{"no", "n"}, Refuses: true}),
		Subject: subjectPrefix + strings.Join(request.Kinds, "\n"),
	}, nil
}

// Show puts text in a code block, with whatever could hide or disguise a part of it spelled out.
func Show(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if invisible(r) {
			fmt.Fprintf(&shown, `\u%04x`, r)
		} else {
			shown.WriteRune(r)
		}
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(shown.String(), "\n") + "\n" + fence
}
