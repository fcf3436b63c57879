package schedule

import (
	"context"

	"talaria/shared/state/conversation"
)

// Chats returns the chats that a list of targets means now, for a message that is sent at once.
func (s *Store) Chats(ctx context.Context, scene conversation.Scene, list string) ([]Target, error) {
	targets, err := s.targets(ctx, scene, list)
	if err != nil {
		return nil, err
	}
	return s.reach(ctx, targets)
}
