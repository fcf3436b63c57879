package schedule

import (
	"cmp"
	"context"
	"errors"

	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
)

// Chats returns the chats that a list of targets means now, for a message that is sent at once.
// A member can name only a group of their own.
func (s *Store) Chats(ctx context.Context, scene conversation.Scene, list string) ([]Target, error) {
	if scene.Input.Sender.Role != conversation.Owner {
		return s.group(ctx, scene, list, errors.New("the target must be the name of a group that this person is in"))
	}
	targets, err := s.targets(ctx, scene, list)
	if err != nil {
		return nil, err
	}
	return s.reach(ctx, targets)
}

// group finds one of the sender's groups by its name, or returns otherwise.
func (s *Store) group(ctx context.Context, scene conversation.Scene, name string, otherwise error) ([]Target, error) {
	group, err := people.Store{Config: s.Config, Table: s.Conversations.Store.Table}.GroupOf(ctx, scene.Input.Sender.Person, name)
	if err != nil || group.Scope == "" {
		return nil, cmp.Or(err, otherwise)
	}
	return []Target{{To: group.Chat, Conversation: group.Scope, Kind: conversation.Group, Scope: group.Scope}}, nil
}
