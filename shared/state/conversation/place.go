package conversation

import (
	"net/url"

	"talaria/shared/base/messaging"
)

// Place gives a person one direct conversation, and a group one for each thread, all in the group's scope.
func Place(sender Sender, from messaging.Address) (id string, profile Profile) {
	if !from.Group {
		scope := PersonScope(sender.Person)
		if id = scope; from.Apart {
			id += ":" + from.Platform + ":" + url.QueryEscape(from.Thread)
		}
		return id, Profile{Kind: Direct, Scope: scope}
	}
	scope := GroupScope(from.Platform + ":" + url.QueryEscape(from.Chat))
	if id = scope; from.Thread != "" {
		id += ":" + url.QueryEscape(from.Thread)
	}
	return id, Profile{Kind: Group, Scope: scope}
}
