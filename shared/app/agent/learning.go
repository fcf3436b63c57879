package agent

import (
	"context"
	"errors"
	"time"

	"talaria/shared/engine/command"
	"talaria/shared/engine/learn"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

func (b *builder) learning() {
	const day = 24 * time.Hour
	cfg := b.Config
	b.Skills.InUse = b.Jobs.SkillsInUse
	b.Reviews = &learn.Reviews{
		Conversations: b.Conversations, Skills: b.Skills, Log: b.Log,
		MemoryEvery: cfg.Memory.NudgeInterval, SkillsEvery: cfg.Skills.CreationNudgeInterval, Probability: cfg.ReviewProbability,
	}
	if choice := cfg.Auxiliary["background_review"]; choice.Model != "" {
		described, err := b.Models.DescribeChoice(choice)
		if b.Reviews.Model = described.Name; err != nil {
			b.Log.Warn("reviews use each session's own model", "error", err)
		}
	}
	b.Curator = &learn.Curator{
		Skills: b.Skills, Models: b.Models, Consolidate: cfg.Curator.Consolidate, Tell: b.tellScope,
		StaleAfter: time.Duration(cfg.Curator.StaleAfterDays) * day, ArchiveAfter: time.Duration(cfg.Curator.ArchiveAfterDays) * day,
	}
	if cfg.Curator.Enabled {
		b.Curator.Every = time.Duration(cfg.Curator.IntervalHours) * time.Hour
	}
	b.Engine.Finishers = append(b.Engine.Finishers, b.Reviews.Finish)
	b.commands = append(b.commands, command.Command{
		Name: "learn", Aliases: []string{"refine"}, Usage: "[TOPIC]", Summary: "Review this session now, for memories and skills", Run: b.Reviews.Learn,
	})
	b.sessions.Ended = func(c *turn.Control, session conversation.Session) {
		scene := c.Scene()
		scene.Session = session
		writes, after := b.Reviews.Ended(scene)
		c.Write(writes...)
		c.After(after)
	}
	b.listeners = append(b.listeners, func(ctx context.Context, event store.Event) error {
		return errors.Join(b.Reviews.Start(ctx), b.Curator.Tick(ctx, event.Type == store.TurnCompleted))
	})
}

// tellScope sends a notice to the chat in which a scope last talked, if it has one.
func (a *Agent) tellScope(ctx context.Context, scope, id, text string) error {
	chat, err := a.Conversations.Load(ctx, scope)
	if err != nil || chat.LastFrom.Platform == "" {
		return err
	}
	return a.Conversations.Accept(ctx, scope, conversation.Input{ID: id, Kind: conversation.Notice, Text: text, From: chat.LastFrom})
}
