package people

import (
	"fmt"
	"strings"

	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// Holdings names the records of the groups that a person has spoken in. Whether they are let in is no part of it.
func (s Store) Holdings(person string) store.Holdings {
	return store.Holdings{Partitions: []string{s.memberKey(person, "").Partition}}
}

// CheckPerson refuses what is not the name of a person: owner, or PLATFORM:ID.
func CheckPerson(name string) error {
	platform, id, _ := strings.Cut(name, ":")
	if name != conversation.OwnerPerson && (platform == "" || platform == conversation.OwnerPerson || id == "" || strings.Contains(name, "/")) {
		return fmt.Errorf("%.80q is no person; name one as owner, or by their first account, such as telegram:12345", name)
	}
	return nil
}
