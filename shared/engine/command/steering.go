package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"talaria/shared/engine/turn"
)

// Steering returns the commands that act on a running turn.
func Steering() []Command {
	return []Command{
		{Name: "stop", Summary: "Stop the current task", Immediate: true, Run: stop},
		{Name: "interrupt", Usage: "TEXT", Summary: "Stop the current task and do this instead", Immediate: true, Run: send(turn.Interrupt)},
		{Name: "steer", Usage: "TEXT", Summary: "Add a note to the current task", Immediate: true, Run: send(turn.Steer)},
		{Name: "queue", Aliases: []string{"q"}, Usage: "TEXT", Summary: "Do this after the current task", Immediate: true, Run: send(turn.Queue)},
		{Name: "busy", Usage: "[queue|steer|interrupt]", Summary: "Choose what a message does during a task", Immediate: true, Run: busy},
		{Name: "continue", Immediate: true, Run: func(_ context.Context, c *turn.Control) (string, error) {
			c.Send(cmp.Or(c.Arguments, "Go on with the task from where you stopped."), turn.Queue)
			return "", nil
		}},
		{Name: "answer", Immediate: true, Run: func(ctx context.Context, c *turn.Control) (string, error) {
			request, text := Word(c.Arguments)
			return "", c.Answer(ctx, request, text)
		}},
	}
}

func stop(_ context.Context, c *turn.Control) (string, error) {
	text := "Stopped."
	if queued := c.Queued(); queued > 0 {
		text = fmt.Sprintf("Stopped. Next come the messages in the queue (%d).", queued)
	}
	running := c.Running()
	switch {
	case !c.Stop(text):
		return "Nothing is running.", nil
	case running.Input.From.SameChat(c.Input.From):
		return "", nil // The turn's own reply says so.
	default:
		return text, nil
	}
}

func send(mode turn.BusyMode) func(context.Context, *turn.Control) (string, error) {
	return func(ctx context.Context, c *turn.Control) (string, error) {
		switch {
		case c.Arguments != "":
			c.Send(c.Arguments, mode)
			return "", nil
		case mode == turn.Interrupt:
			return stop(ctx, c)
		default:
			return "", fmt.Errorf("put your message after /%s", c.Name)
		}
	}
}

func busy(_ context.Context, c *turn.Control) (string, error) {
	switch mode := turn.BusyMode(strings.ToLower(c.Arguments)); mode {
	case turn.Queue, turn.Steer, turn.Interrupt:
		c.Choose(turn.BusyChoice, string(mode))
	case "", "status":
	default:
		return "", errors.New("the busy mode must be queue, steer or interrupt")
	}
	effect := map[turn.BusyMode]string{turn.Queue: "waits for it to end", turn.Steer: "joins it", turn.Interrupt: "ends it"}
	return fmt.Sprintf("Busy mode: %s. A message sent during a task %s.", c.BusyMode(), effect[c.BusyMode()]), nil
}
