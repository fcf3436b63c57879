// Package demo is the offline tour: a fixed script in the place of a model.
// The tools that it calls, and everything else around it, are real.
package demo

import (
	"context"
	"slices"
	"strings"

	"talaria/shared/model"
)

// Label starts everything that the tour says.
const Label = "[Scripted tour, not a real model]"

const closing = "That is the end of the script. For real answers, set a provider's key such as OPENROUTER_API_KEY " +
	"and start again without `--model demo`. `talaria model list` shows the providers."

// stop is one exchange: a call, and what is said about its result.
type stop struct{ tool, arguments, says string }

func stops() []stop {
	return []stop{
		{
			"memory", `{"action":"add","target":"memory","content":"The user has taken the scripted offline tour."}`,
			"I just saved a note with the `memory` tool. It outlives this chat: `talaria memory show` prints it, " +
				"and a real model sees it in every new session. Send anything to go on.",
		},
		{
			"todo", `{"todos":[{"id":"1","content":"Save a memory","status":"completed"},` +
				`{"id":"2","content":"Make a plan","status":"completed"},{"id":"3","content":"Connect a real model","status":"pending"}]}`,
			"For longer work I keep a plan with the `todo` tool. Mine has three items, and one is left: connect a real model. " +
				"Each step is stored as it happens, so a crash loses nothing. Try /status or /help, or send anything to go on.",
		},
	}
}

// Complete is the model.Dialect of the tour. It goes by the history alone, so it resumes like any conversation.
func Complete(_ context.Context, _ model.Endpoint, request model.Request) (model.Reply, error) {
	said, last := 0, model.Message{}
	for _, last = range request.Messages {
		if last.Role == model.Assistant && strings.HasPrefix(last.Text, Label) {
			said++
		}
	}
	text := closing
	if all := stops(); said < len(all) {
		next := all[said]
		offered := !request.ForbidTools && slices.ContainsFunc(request.Tools, func(t model.ToolSpec) bool { return t.Name == next.tool })
		switch {
		case last.Role == model.Tool && last.Failed:
			text = "The `" + next.tool + "` tool failed: " + last.Text
		case last.Role == model.Tool:
			text = next.says
		case offered:
			call := model.Call{ID: "tour_" + next.tool, Name: next.tool, Arguments: next.arguments}
			return model.Reply{Message: model.Message{Role: model.Assistant, Calls: []model.Call{call}}}, nil
		default:
			text = "This step shows the `" + next.tool + "` tool, which is off here. Send anything to go on."
		}
	}
	text = Label + " " + text
	request.Progress(text, 0)
	return model.Reply{Message: model.Message{Role: model.Assistant, Text: text}}, nil
}
