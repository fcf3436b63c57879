package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"talaria/shared/base/messaging"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

// membershipLifetime is how long a person counts as in a group after they last spoke to the bot there.
const membershipLifetime = 90 * 24 * time.Hour

var groupName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,31}$`)

// Membership is a group that a person has spoken in.
type Membership struct {
	Scope string            `json:"scope"`
	Chat  messaging.Address `json:"chat"`
}

// Place is conversation.Place, with joined groups in one scope and one main conversation.
func (r *Roster) Place(sender conversation.Sender, from messaging.Address) (string, conversation.Profile) {
	id, profile := conversation.Place(sender, from)
	if scope, joined := r.Joined[profile.Scope]; joined {
		if profile.Scope = scope; from.Thread != "" {
			return scope + ":" + conversation.Digest(id), profile
		}
		id = scope
	}
	return id, profile
}

// NameOf is a group's name, if it has one.
func (r *Roster) NameOf(scope string) string {
	for name, named := range r.Names {
		if named == scope {
			return name
		}
	}
	return ""
}

// NameGroup gives a group the name by which /share and mail reach it.
func (s Store) NameGroup(ctx context.Context, scope, name string) error {
	if !groupName.MatchString(name) {
		return errors.New("a group's name is a letter and then up to 31 letters, digits or dashes, such as family")
	}
	return s.edit(ctx, func(d *Directory) error {
		if cmp.Or(d.Names[name], scope) != scope {
			return fmt.Errorf("another group is called %s; choose another name", name)
		}
		delete(d.Names, d.NameOf(scope))
		set(&d.Names, name, scope)
		return nil
	})
}

// JoinGroup makes a chat part of the group where the same person got a code.
func (s Store) JoinGroup(ctx context.Context, sender conversation.Sender, chat messaging.Address, code string) error {
	_, own := conversation.Place(sender, chat)
	digest := conversation.Digest(typedCode(code))
	return s.edit(ctx, func(d *Directory) error {
		offer := d.Offers[digest]
		switch {
		case offer.Scope == "" || offer.Person != sender.Person: // The whole first group saw the code.
			return errors.New("that code is wrong, used, over ten minutes old or someone else's; send /group link in the first group for a new one")
		case offer.Scope == own.Scope:
			return errors.New("send the code in the other group")
		}
		for other, scope := range maps.Clone(d.Joined) {
			if scope == own.Scope {
				d.Joined[other] = offer.Scope
				d.touch(other)
			}
		}
		delete(d.Offers, digest)
		delete(d.Names, d.NameOf(own.Scope))
		set(&d.Joined, own.Scope, offer.Scope)
		d.touch(own.Scope)
		return nil
	})
}

// LeaveGroup makes a joined chat a group of its own again.
func (s Store) LeaveGroup(ctx context.Context, chat messaging.Address) error {
	_, own := conversation.Place(conversation.Sender{}, chat)
	return s.edit(ctx, func(d *Directory) error {
		if d.Joined[own.Scope] == "" {
			return errors.New("this chat was not joined to another group; send that in the chat that was")
		}
		delete(d.Joined, own.Scope)
		d.touch(own.Scope)
		return nil
	})
}

func (s Store) memberKey(person, scope string) store.Key {
	return store.Key{Partition: store.Partition(s.Config.Agent, "member", person), Sort: scope}
}

// Enrol is the write that notes that a person has spoken in a group's chat.
func (s Store) Enrol(person, scope string, chat messaging.Address) store.Write {
	chat = messaging.Address{Platform: chat.Platform, Chat: chat.Chat, Group: true}
	return store.Put(store.Item{Key: s.memberKey(person, scope), Data: store.Encode(Membership{scope, chat}), Expires: time.Now().Add(membershipLifetime)})
}

// Expel is the write that ends a membership, until the person speaks in the group again.
func (s Store) Expel(person, scope string) store.Write {
	return store.Delete(s.memberKey(person, scope))
}

// Membership finds a group of a person's by name. Its Scope is empty if there is none.
func (s Store) Membership(ctx context.Context, d Directory, person, name string) (Membership, error) {
	scope := d.Names[strings.ToLower(name)]
	if scope == "" {
		return Membership{}, nil
	}
	membership, _, err := store.Load[Membership](ctx, s.Table, s.memberKey(person, scope))
	if _, now := d.Place(conversation.Sender{}, membership.Chat); now.Scope != scope { // The chat has left the group.
		return Membership{}, err
	}
	return membership, err
}
