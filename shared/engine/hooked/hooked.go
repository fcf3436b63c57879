// Package hooked fires an agent's hooks at the points of a turn that they name.
package hooked

import (
	"context"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/hook"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
)

// Hooks are one agent's.
type Hooks struct{ hook.Set }

// Begin is a turn.Preface.
func (s Hooks) Begin(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	if scene.Session.Turns <= 1 && !scene.Rejoined {
		s.Fire(ctx, hook.At(hook.SessionStart, scene))
	}
	event := hook.At(hook.PreLLMCall, scene)
	event.UserMessage = scene.Input.Text
	return turn.Addition{Text: strings.TrimSpace(s.Fire(ctx, event).Context)}, nil
}

// End is a turn.Finisher.
func (s Hooks) End(_ context.Context, ending *turn.Ending) error {
	if ending.Refused {
		return nil
	}
	event := hook.At(hook.PostLLMCall, ending.Scene)
	event.Response, event.Failed = ending.Reply.Text, ending.Status != turn.Answered
	ending.After = append(ending.After, func(ctx context.Context) {
		if !event.Failed {
			s.Fire(ctx, event)
		}
		event.Name = hook.SessionEnd
		s.Fire(ctx, event)
	})
	return nil
}

// AfterCommand notices any command that leaves a session for another.
func (s Hooks) AfterCommand(c *turn.Control, before conversation.Scene) {
	if before.Session.ID != "" && c.Scene().Session.ID != before.Session.ID {
		c.After(func(ctx context.Context) { s.Fire(ctx, hook.At(hook.SessionReset, before)) })
	}
}

// Models puts the API events around each call.
func (s Hooks) Models(models turn.Models) turn.Models { return hookedModels{models, s} }

type hookedModels struct {
	turn.Models
	hooks Hooks
}

func (m hookedModels) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	described, _ := m.Describe(request.Model) // The call itself explains a model that cannot be described.
	event := hook.Event{Name: hook.PreAPIRequest, Conversation: request.For.Conversation, Person: request.For.Person, Model: described.Name}
	m.hooks.Fire(ctx, event)
	response, err := m.Models.Complete(ctx, request)
	event.Name, event.Failed = hook.PostAPIRequest, err != nil
	if err == nil {
		event.Model, event.Usage, event.Response = response.Model, response.Usage, response.Message.Text
	}
	m.hooks.Fire(ctx, event)
	return response, err
}
