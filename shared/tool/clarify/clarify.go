// Package clarify is the tool with which the model asks a question and waits for the answer.
package clarify

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"talaria/shared/state/conversation"
	"talaria/shared/tool"
)

const (
	maxChoices       = 4
	maxQuestionBytes = 4000
)

type arguments struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty" jsonschema:"up to 4"`
}

// Tool returns the clarify tool.
func Tool() tool.Tool {
	return tool.New(tool.Tool{
		Name: "clarify", Toolset: "clarify", Repeatable: true,
		Description: "Ask the user something that you cannot work out, and wait for the answer.",
		Available:   func(scene conversation.Scene) bool { return !scene.Input.Profile.Unattended },
		Ask:         ask,
	}, func(_ context.Context, call tool.Call, _ arguments) (tool.Result, error) {
		if call.Answer == nil {
			return tool.Result{}, errors.New("the question was not put")
		}
		return tool.JSON(map[string]string{"user_response": call.Answer.Text})
	})
}

func ask(_ context.Context, call tool.Call) (*conversation.Question, error) {
	in, err := tool.Arguments[arguments](call.Arguments)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(in.Question) == "" || len(in.Question) > maxQuestionBytes || len(in.Choices) > maxChoices {
		return nil, fmt.Errorf("give a question of up to %d bytes, and at most %d choices", maxQuestionBytes, maxChoices)
	}
	question := &conversation.Question{Text: in.Question, Free: true}
	for _, choice := range in.Choices {
		if label := conversation.Title(choice); label != "" {
			question.Choices = append(question.Choices, conversation.Choice{ID: strconv.Itoa(len(question.Choices) + 1), Label: label})
		}
	}
	if len(question.Choices) > 0 {
		question.Text += "\n\nChoose one, or write your own answer."
	}
	return question, nil
}
