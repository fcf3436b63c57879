package people

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"talaria/shared/state/conversation"
)

const (
	offerLifetime = 10 * time.Minute
	maxLinks      = 10
)

// Link makes an account speak as a person who is known by another.
type Link struct {
	Person string `json:"person"`
	// Offer is the digest of the code that made it.
	Offer string `json:"offer,omitempty"`
}

// Offer is what a one-time code stands for: a person's identity or, if Scope is set, that group.
type Offer struct {
	Person  string    `json:"person"`
	Scope   string    `json:"scope,omitempty"`
	Expires time.Time `json:"expires"`
}

// Refusal says, in words for the sender, why a code was not taken.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const errNoOffer = Refusal("That code is wrong, used or over ten minutes old. Ask for a new one.")

// Offer makes a one-time code, which replaces the person's earlier one of its kind.
func (s Store) Offer(ctx context.Context, person, scope string) (code string, err error) {
	code = newCode()
	return code, s.edit(ctx, func(d *Directory) error {
		maps.DeleteFunc(d.Offers, func(_ string, o Offer) bool { return o.Person == person && (o.Scope == "") == (scope == "") })
		set(&d.Offers, conversation.Digest(code), Offer{person, scope, time.Now().Add(offerLifetime)})
		return nil
	})
}

// Link joins an account to the person who made a code. Doing it twice is no error.
func (s Store) Link(ctx context.Context, platform, id, code string) error {
	account, digest := s.Config.Declared.Account(platform, id), conversation.Digest(typedCode(code))
	err := s.edit(ctx, func(d *Directory) error {
		offer, open := d.Offers[digest]
		now, _ := d.Identify(Place{Platform: platform}, id)
		switch {
		case d.Links[account].Offer == digest:
			return errUnchanged
		case !open || offer.Scope != "":
			return errNoOffer
		case now.Person == offer.Person:
			return Refusal("This account is yours already. Send the code from the other one.")
		case now.Role == conversation.Owner, len(d.linkedTo(personOf(account))) > 0:
			return Refusal("This account is the owner's, or has others linked to it. Send /link here instead, and give its code from the other account.")
		case len(d.linkedTo(offer.Person)) >= maxLinks:
			return Refusal("A person can link ten accounts. Use /unlink first.")
		}
		delete(d.Offers, digest)
		delete(d.Requests, account)
		set(&d.Links, account, Link{offer.Person, digest})
		d.touch(account)
		return nil
	})
	if errors.Is(err, errFull) {
		return Refusal("No more accounts can be linked; ask the owner.")
	}
	return err
}

// Unlink makes one of a person's linked accounts what it was before: a person of its own, or a stranger.
func (s Store) Unlink(ctx context.Context, person, account string) error {
	return s.edit(ctx, func(d *Directory) error {
		if link := d.Links[account]; link.Person != person || link.Offer == "" { // An owner by approval must not lock themselves out.
			return errors.New("that account was not linked to you with /link; /whoami lists those that were")
		}
		delete(d.Links, account)
		d.touch(account)
		return nil
	})
}

// linkedTo lists the accounts that were linked to a person.
func (r *Roster) linkedTo(person string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Links)), func(account string) bool { return r.Links[account].Person != person })
}
