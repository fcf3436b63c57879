package agent

import (
	"context"

	"talaria/shared/channel/client"
	"talaria/shared/engine/command"
	"talaria/shared/engine/turn"
	"talaria/shared/state/conversation"
	"talaria/shared/state/token"
)

// clients serves those who fetch their replies: the API, the dashboard, editors and batches.
func (b *builder) clients() {
	feed := client.Feed{Conversations: b.Conversations}
	b.commands = append(b.commands, command.Clients(token.Store{Table: b.Store.Table}, b.Config.Agent)...)
	b.Engine.Prefaces = append(b.Engine.Prefaces, func(ctx context.Context, scene conversation.Scene) (turn.Addition, error) {
		if !fromClient(scene.Input) {
			return turn.Addition{}, nil
		}
		if stopping, err := feed.Stopping(ctx, scene.Input); !stopping {
			return turn.Addition{}, err
		}
		return turn.Addition{Refusal: "Stopped."}, nil
	})
	b.Engine.Finishers = append(b.Engine.Finishers, func(_ context.Context, ending *turn.Ending) error {
		if fromClient(ending.Input) {
			ending.Writes = append(ending.Writes, feed.End(ending.Input, client.Outcome{
				Stopped: ending.Status == turn.Stopped, Silent: ending.Reply.Text == "" && len(ending.Reply.Files) == 0,
				Exhausted: ending.Turn.Closing, Usage: ending.Turn.Usage, Session: ending.Session,
			}))
		}
		return nil
	})
}

func fromClient(input conversation.Input) bool {
	return input.From.Platform == client.Platform && !input.Profile.Kind.Background()
}
