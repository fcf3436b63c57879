package learn

import (
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// Holdings names the reviews that are owed for some sessions.
func Holdings(agent string, sessions []conversation.Session) (held store.Holdings) {
	for _, session := range sessions {
		held.Ranges = append(held.Ranges, store.Key{Partition: store.Partition(agent, store.LearningKind), Sort: owedPrefix + session.ID + "/"})
	}
	return held
}
