package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"talaria/shared/app/channels"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/state/spend"
	"talaria/shared/tool"
	"talaria/shared/tool/cronjob"
)

func (b *builder) jobs() {
	b.Jobs = &schedule.Store{Conversations: b.Conversations, Config: b.Config, Platforms: channels.Names()}
	runner := &schedule.Runner{Store: b.Jobs, HTTP: b.Config.Dialer().Client(), Skill: b.Library.Use, Script: b.jobScript, Redact: b.Redact}
	b.tools = append(b.tools, cronjob.Tool(b.Jobs, b.Approvals))
	b.commands = append(b.commands, command.Jobs{Store: b.Jobs}.Commands()...)
	b.Engine.Prefaces = append(b.Engine.Prefaces, func(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
		brief, err := runner.Prepare(ctx, scene)
		return turn.Addition{Text: brief.Text, Taint: brief.Taint, Refusal: brief.Problem, Silent: brief.Skip}, err
	})
	b.Engine.Finishers = append(b.Engine.Finishers, func(ctx context.Context, ending *turn.Ending) error {
		return finishRun(ctx, runner, ending)
	})
	b.Outbox.Settled = func(ctx context.Context, reply conversation.Reply) {
		// An error would have the report sent again, which is worse than a history that says "pending".
		if err := b.Jobs.Settled(ctx, reply); err != nil {
			b.Log.WarnContext(ctx, "a delivery was not recorded", "error", err)
		}
	}
}

func finishRun(ctx context.Context, runner *schedule.Runner, ending *turn.Ending) error {
	run, ok := schedule.RunOf(ending.Scene)
	if !ok {
		return nil
	}
	result := schedule.Result{Status: schedule.Failed, Text: ending.Reply.Text}
	switch limit, capped := errors.AsType[*spend.CapError](ending.Cause); {
	case ending.Status == turn.Answered:
		result.Status = schedule.OK
	case ending.Status == turn.Skipped:
		result.Status = schedule.Unchanged
	case capped && limit.Cap.Period != spend.Turn: // A turn's cap would stop the next run as well.
		result.Status = schedule.OverBudget
	}
	closing, err := runner.Finish(ctx, ending.Scene, run, result)
	if err != nil {
		return err
	}
	ending.Writes, ending.After = append(ending.Writes, closing.Writes...), append(ending.After, closing.Tidy)
	ending.Letters = append(ending.Letters, closing.Letters...)
	return nil
}

// zone is a run's own, or else the sender's. The agent's stands in if that cannot be read.
func (a *Agent) zone(ctx context.Context, scene conversation.Scene) *time.Location {
	if run, ok := schedule.RunOf(scene); ok {
		return schedule.When{Zone: run.Zone}.Location()
	}
	zone, err := a.Jobs.Zone(ctx, scene.Input.Sender.Person)
	if err != nil {
		a.Log.WarnContext(ctx, "a person's time zone could not be read", "error", err)
	}
	return zone
}

func (a *Agent) jobScript(ctx context.Context, scene conversation.Scene, script string) (string, error) {
	if (tool.Tool{Name: "terminal", Toolset: "terminal"}).In(a.Config.Turn.DisabledToolsets) {
		return "", errors.New("scripts need the terminal toolset, which agent.disabled_toolsets turns off")
	}
	if err := a.shell.Refuse(scene, script); err != nil {
		return "", err
	}
	outcome, err := a.workspace(scene).Run(ctx, sandbox.Command{Script: script})
	if err == nil && outcome.ExitCode != 0 {
		err = fmt.Errorf("the script ended with code %d: %s", outcome.ExitCode, conversation.Title(outcome.Problem+" "+outcome.Output))
	}
	return outcome.Output, err
}
