package agent

import (
	"context"
	"slices"
	"strings"

	"talaria/shared/engine/turn"
	"talaria/shared/hook"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
)

// hooks costs nothing unless there are some.
func (b *builder) hooks() {
	set := hookSet{hook.Set{Agent: b.Config.Agent, Hooks: slices.Clone(b.options.Hooks), Log: b.Log}}
	for _, settings := range b.Config.Hooks.Outbound {
		set.Hooks = append(set.Hooks, hook.Callback{Settings: settings, Env: b.Config.Env, Client: b.Config.ServiceClient(), Redact: b.Redact})
	}
	if len(set.Hooks) == 0 {
		return
	}
	b.wrappers = append(b.wrappers, set.Around)
	b.Engine.Prefaces = append(b.Engine.Prefaces, set.begin)
	b.Engine.Finishers = append(b.Engine.Finishers, set.end)
	b.lastly = append(b.lastly, func() {
		b.Engine.Models, b.Engine.Commands = hookedModels{b.Engine.Models, set}, hookedCommands{b.Engine.Commands, set}
	})
}

type hookSet struct{ hook.Set }

func (s hookSet) begin(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
	if scene.Session.Turns <= 1 {
		s.Fire(ctx, hook.At(hook.SessionStart, scene))
	}
	event := hook.At(hook.PreLLMCall, scene)
	event.UserMessage = scene.Input.Text
	return turn.Addition{Text: strings.TrimSpace(s.Fire(ctx, event).Context)}, nil
}

func (s hookSet) end(_ context.Context, ending *turn.Ending) error {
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

type hookedModels struct {
	turn.Models
	hooks hookSet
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

// hookedCommands notices any command that leaves a session for another.
type hookedCommands struct {
	turn.Commands
	hooks hookSet
}

func (c hookedCommands) Lookup(name string) turn.Command {
	command := c.Commands.Lookup(name)
	run := command.Run
	command.Run = func(ctx context.Context, control *turn.Control) (string, error) {
		before := control.Scene()
		reply, err := run(ctx, control)
		if before.Session.ID != "" && control.Scene().Session.ID != before.Session.ID {
			control.After(func(ctx context.Context) { c.hooks.Fire(ctx, hook.At(hook.SessionReset, before)) })
		}
		return reply, err
	}
	return command
}
