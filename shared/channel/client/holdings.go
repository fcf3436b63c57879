package client

import (
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// DashboardChat is a person's conversation on the dashboard.
func DashboardChat(person string) string { return "dashboard:" + person }

// Threads adds a person's conversations through the API and the dashboard to their others.
func Threads(person string, others conversation.Threads) conversation.Threads {
	return conversation.Threads{IDs: append(others.IDs, DashboardChat(person)), Families: append(others.Families, "api:"+person+":")}
}

// Holdings names a person's runs, and the feeds of their conversations.
func (f Feed) Holdings(person string, threads conversation.Threads) store.Holdings {
	held := store.Holdings{Partitions: []string{store.Partition(f.Conversations.Agent, "client-run", person)}}
	for _, id := range threads.IDs {
		held.Partitions = append(held.Partitions, f.partition(id))
	}
	for _, family := range threads.Families {
		held.Families = append(held.Families, f.partition(family))
	}
	return held
}
