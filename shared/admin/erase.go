package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/state/schedule"
	"talaria/shared/state/token"
	"talaria/shared/store"
)

// Erase removes all that is stored for an agent, old versions of blobs included. It can be run again if it is cut short.
func Erase(ctx context.Context, st store.Store, name string) error {
	for _, shelf := range []store.Shelf{store.Inbound, store.Private} {
		// The inbound secrets go first, which closes the agent's routes.
		variables, err := st.Secrets.Read(ctx, name, shelf)
		for variable := range variables {
			err = errors.Join(err, st.Secrets.Delete(ctx, name, shelf, variable))
		}
		if err != nil {
			return err
		}
	}
	// The list of agents is filed under main, and is not main's own data.
	err := deleteItems(ctx, st.Table, name, func(item store.Item) bool {
		_, kind, _ := item.Split()
		return kind != "agents"
	})
	return errors.Join(err, st.Blobs.Purge(ctx, name+"/"))
}

func deleteItems(ctx context.Context, table store.Table, agent string, doomed func(store.Item) bool) error {
	var writes []store.Write
	err := table.Scan(ctx, agent+"/", func(item store.Item) error {
		if doomed(item) {
			writes = append(writes, store.Delete(item.Key))
		}
		return nil
	})
	// A transaction's size counts the items that it deletes.
	for batch := range slices.Chunk(writes, store.MaxCommitBytes/store.MaxItemBytes) {
		if err == nil {
			err = table.Commit(ctx, batch...)
		}
	}
	return err
}

// ErrNobody means that nothing is stored for that person.
var ErrNobody = errors.New("nothing is stored for that person")

// forget removes a person's sessions, memory, skills, jobs, files and choices. What
// they said in groups stays, and so do the ledger's lines, which hold no text.
func forget(ctx context.Context, a *Agent, person string) error {
	name, scope := a.Config.Agent, conversation.PersonScope(person)
	sessions, err := a.Conversations.Sessions(ctx, scope, 0)
	if err != nil {
		return err
	}
	jobs, err := a.Jobs.List(ctx, schedule.AnyScope)
	if err != nil {
		return err
	}
	// Each of these is a whole part of the keys and blob names of something that is theirs.
	ids := []string{scope, person, sandbox.Place{Scope: scope}.Slug()}
	for _, session := range sessions {
		ids = append(ids, session.ID)
		if session.Kind != conversation.Review { // All scopes' reviews share one conversation.
			ids = append(ids, session.Conversation)
		}
	}
	for _, job := range jobs {
		if job.Creator.Person == person {
			ids = append(ids, job.ID)
		}
	}
	theirs := func(part string) bool {
		return part != "" && slices.Contains(ids, part) || part == "dashboard:"+person || strings.HasPrefix(part, "api:"+person+":") || strings.HasPrefix(part, scope+":")
	}
	if err := revokeTokens(ctx, a, person); err != nil {
		return err
	}
	if err := purgeBlobs(ctx, a.Store.Blobs, name, scope, theirs); err != nil {
		return err
	}
	found := false
	err = deleteItems(ctx, a.Store.Table, name, func(item store.Item) bool {
		_, kind, id := item.Split()
		first, _, _ := strings.Cut(item.Sort, "/")
		doomed := theirs(id) || theirs(first)
		if kind == conversation.UndeliveredKind {
			reply, _ := store.Decode[conversation.Undelivered](item.Data) // One that cannot be read is nobody's.
			doomed = theirs(reply.Conversation)
		}
		found = found || doomed
		return doomed
	})
	if err == nil && !found {
		return ErrNobody
	}
	return err
}

func revokeTokens(ctx context.Context, a *Agent, person string) error {
	tokens := token.Store{Table: a.Store.Table}
	all, err := tokens.List(ctx, a.Config.Agent)
	for _, t := range all {
		if t.Holder.Person == person {
			err = errors.Join(err, tokens.Revoke(ctx, a.Config.Agent, t.ID))
		}
	}
	return err
}

// purgeBlobs goes by folder, which is AGENT/KIND/ID/, so that old versions of deleted blobs go too.
func purgeBlobs(ctx context.Context, blobs store.Blobs, agent, scope string, theirs func(string) bool) error {
	listed, err := blobs.List(ctx, agent+"/")
	folders := []string{agent + "/index/" + scope + "/"}
	for _, blob := range listed {
		if parts := strings.SplitN(blob.Name, "/", 4); len(parts) == 4 && theirs(parts[2]) {
			folders = append(folders, strings.Join(parts[:3], "/")+"/")
		}
	}
	for _, folder := range slices.Compact(folders) {
		if err == nil {
			err = blobs.Purge(ctx, folder)
		}
	}
	return err
}

// Forget erases one person's data from the agent. They can write again until they are taken off the allow-list.
func (a Admin) Forget(ctx context.Context, by conversation.Sender, person string) error {
	if err := needOwner(by); err != nil {
		return err
	}
	agent, err := a.Open(ctx, a.Agent)
	if err != nil {
		return err
	}
	if err := forget(ctx, agent, person); err != nil {
		return fmt.Errorf("%s: %w", person, err)
	}
	return a.Site.RemoveFiles(a.Agent, conversation.PersonScope(person))
}
