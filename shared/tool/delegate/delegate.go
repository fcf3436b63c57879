// Package delegate is the tool with which the model hands tasks to subagents.
package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const maxChildren = 3

// The keys, among a subagent's labels, of the conversation and the turn that it works for.
const (
	ConversationLabel = "parent_conversation"
	TurnLabel         = "parent_turn"
)

const instructions = "You are doing one task for another assistant, which sees only your last message. " +
	"Make that a short summary: what you found or did, the paths of any files, and what failed. You share its workspace. " +
	"You cannot write to the user, send files or save memories: put whatever deserves that in the summary."

// Settings configure the children.
type Settings struct {
	// Model is empty for the parent's.
	Model    string
	MaxCalls int
	Gate     *approval.Gate
}

type task struct {
	Goal    string `json:"goal,omitempty"`
	Context string `json:"context,omitempty"`
}

type arguments struct {
	task
	Tasks    []task   `json:"tasks,omitempty" jsonschema:"instead, up to 3 to run at once"`
	Toolsets []string `json:"toolsets,omitempty" alias:"true"`
}

// Tool returns delegate_task. It only describes the children; the engine starts them in its own commit.
func Tool(settings Settings) tool.Tool {
	return tool.New(tool.Tool{
		Name: "delegate_task", Toolset: "delegation", Repeatable: true,
		Description: "Give long or parallel work to subagents and get their summaries. They share your files but know only the goal and context that you write.",
	}, func(_ context.Context, call tool.Call, in arguments) (tool.Result, error) {
		if len(in.Tasks) == 0 {
			in.Tasks = []task{{Goal: in.Goal}}
		}
		if len(in.Tasks) > maxChildren {
			return tool.Result{}, fmt.Errorf("at most %d tasks run at once; give the rest in another call", maxChildren)
		}
		profile, err := settings.profile(call.Scene, in.Toolsets)
		if err != nil {
			return tool.Result{}, err
		}
		var result tool.Result
		for _, t := range in.Tasks {
			prompt := t.Goal
			if context := strings.TrimSpace(in.Context + "\n" + t.Context); context != "" {
				prompt += "\n\nContext:\n" + context
			}
			if strings.TrimSpace(t.Goal) == "" || len(prompt) > conversation.MaxInputBytes {
				return tool.Result{}, fmt.Errorf("each task needs a goal, and may have %d bytes", conversation.MaxInputBytes)
			}
			result.Children = append(result.Children, tool.Child{Prompt: prompt, Profile: profile})
		}
		return result, nil
	})
}

// profile never gives a child more than its parent has.
func (s Settings) profile(scene conversation.Scene, toolsets []string) (conversation.Profile, error) {
	parent := scene.Input.Profile
	if len(toolsets) == 0 {
		toolsets = parent.Toolsets
	} else if len(parent.Toolsets) > 0 && slices.ContainsFunc(toolsets, func(name string) bool { return !slices.Contains(parent.Toolsets, name) }) {
		return conversation.Profile{}, errors.New("a subagent can only have toolsets that you have: " + strings.Join(parent.Toolsets, ", "))
	}
	return conversation.Profile{
		Model: cmp.Or(s.Model, parent.Model, scene.Session.Model), Instructions: instructions, MaxCalls: s.MaxCalls,
		Toolsets: toolsets, Only: parent.Only, Job: parent.Job,
		Without:    append([]string{"delegate_task", "clarify", "memory", "send_message", "execute_code"}, parent.Without...),
		Unattended: parent.Unattended, Yolo: s.Gate.Waived(scene),
		Labels: map[string]string{
			approval.SessionLabel: approval.SessionOf(scene), ConversationLabel: scene.Conversation, TurnLabel: scene.Input.ID,
		},
	}, nil
}
