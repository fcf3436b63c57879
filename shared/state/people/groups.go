package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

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
	// Name is the one that they go by there.
	Name string `json:"name,omitempty"`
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

// Enrol returns the writes that note that a person has spoken in a group's chat. The group's record only points to the person's.
func (s Store) Enrol(sender conversation.Sender, scope string, chat messaging.Address) []store.Write {
	chat = messaging.Address{Platform: chat.Platform, Chat: chat.Chat, Group: true}
	expires := time.Now().Add(membershipLifetime)
	return []store.Write{
		store.Put(store.Item{Key: s.memberKey(sender.Person, scope), Data: store.Encode(Membership{scope, chat, sender.Called()}), Expires: expires}),
		store.Put(store.Item{Key: store.Key{Partition: s.membersPartition(scope), Sort: sender.Person}, Expires: expires}),
	}
}

func (s Store) membersPartition(scope string) string {
	return store.Partition(s.Config.Agent, "members", scope)
}

// MemberNames lists up to limit of those who have spoken to the bot in a group.
func (s Store) MemberNames(ctx context.Context, scope string, limit int) ([]string, error) {
	items, err := s.Table.Query(ctx, store.Query{Partition: s.membersPartition(scope), Limit: limit})
	if err != nil {
		return nil, err
	}
	names := make([]string, len(items))
	var reads errgroup.Group
	for i, item := range items {
		reads.Go(func() error {
			membership, _, err := store.Load[Membership](ctx, s.Table, s.memberKey(item.Sort, scope))
			names[i] = membership.Name
			return err
		})
	}
	err = reads.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

// GroupsOf lists the names of a person's groups. One with no name is left out.
func (s Store) GroupsOf(ctx context.Context, person string) (names []string, _ error) {
	var known Directory
	var memberships []Membership
	var reads errgroup.Group
	reads.Go(func() (err error) {
		known, err = s.Directory(ctx)
		return err
	})
	reads.Go(func() (err error) {
		memberships, err = store.List[Membership](ctx, s.Table, store.Query{Partition: s.memberKey(person, "").Partition})
		return err
	})
	err := reads.Wait()
	for _, membership := range memberships {
		if _, now := known.Place(conversation.Sender{}, membership.Chat); now.Scope == membership.Scope && known.NameOf(now.Scope) != "" {
			names = append(names, known.NameOf(now.Scope))
		}
	}
	slices.Sort(names)
	return names, err
}

// GroupOf is Membership with the roster as it is now.
func (s Store) GroupOf(ctx context.Context, person, name string) (Membership, error) {
	known, err := s.Directory(ctx)
	if err != nil {
		return Membership{}, err
	}
	return s.Membership(ctx, known, person, strings.TrimSpace(name))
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
