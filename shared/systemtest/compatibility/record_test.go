package compatibility

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"talaria/shared/channel"
	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/state/token"
	"talaria/shared/store"
)

var record = flag.String("record", "", "a new folder in which to keep what this release stores, as the fixture of a new format")

// live leaves one of each thing behind, finished or not.
func live(h *home) {
	h.say(owner, `use: memory {"action":"add","target":"user","content":"Likes figs"}`)
	h.say(owner, `use: memory {"action":"add","target":"user","content":"Lives in Porto"}`)
	h.say(owner, `use: skill_manage {"action":"create","name":"soup","content":"---\nname: soup\ndescription: Cook soup\n---\nAdd salt."}`)
	h.say(owner, `use: skill_manage {"action":"patch","name":"soup","old_string":"salt","new_string":"pepper"}`)
	h.say(owner, `use: cronjob {"action":"create","name":"tea","schedule":"every 2 days","prompt":"Remind me of tea"}`, "tea")
	h.say(owner, "The marmalade is in the cellar.")
	for range 8 {
		h.say(owner, strings.Repeat("We talk of Lisbon. ", 500))
	}
	h.say(owner, "/compress", "Compressed from")
	h.say(owner, `use: todo {"todos":[{"id":"1","content":"Book the tram","status":"pending"}]}`, "Book the tram")
	h.say("ada", `use: clarify {"question":"Which colour?","choices":["red","blue"]}`, "Which colour?")
	must(h.t, h.Agent().Recall.Save(h.t.Context(), conversation.PersonScope(owner)))
	h.say(owner, "The quince is in the attic.")

	h.say("flo", `use: write_file {"path":".bashrc","content":"first draft"}`, "May I go ahead?")
	h.say("flo", "always")
	h.say("flo", `use: write_file {"path":".bashrc","content":"second draft"}`)
	h.say("flo", readDraft, "second draft")
	h.say("di", `use: write_file {"path":".bashrc","content":"approved later"}`, "May I go ahead?")
	h.say("ed", `use: delegate_task {"goal":"use: write_file {\"path\":\".bashrc\",\"content\":\"by a subagent\"}"}`, "May I go ahead?")
	admit(h)

	h.Chat.Fault = func(channel.Outgoing) (bool, error) { return false, &channel.RateLimitError{Wait: 30 * time.Minute} }
	h.say("bob", "a reply that waits")
	// This one is too long for an item, so its text is a blob.
	h.send("cy", strings.Repeat("long ", 21_000)+"a message that waits")
	must(h.t, h.db.Bus.Publish(h.t.Context(), store.Event{Type: store.LearningDue, Agent: config.MainAgent}))
}

// admit pairs the owner and a member, and links a second account to the member.
func admit(h *home) {
	ctx, roster := h.t.Context(), h.Agent().People()
	for id, role := range map[string]conversation.Role{"1": conversation.Owner, "2": conversation.Member} {
		request, err := roster.Request(ctx, people.Request{Account: "telegram:" + id, Message: id})
		must(h.t, err)
		_, _, err = roster.Approve(ctx, "telegram", request.Code, role)
		must(h.t, err)
	}
	code, err := roster.Offer(ctx, "telegram:2", "")
	must(h.t, err)
	must(h.t, roster.Link(ctx, "slack", "U2", code))
}

func write[T any](t *testing.T, path string, value T) {
	t.Helper()
	text, err := json.MarshalIndent(value, "", "  ")
	must(t, err)
	must(t, os.WriteFile(path, append(text, '\n'), 0o600))
}

func TestWhatThisReleaseStoresCarriesOn(t *testing.T) {
	folder := t.TempDir()
	if *record != "" {
		folder = *record
		must(t, os.Mkdir(folder, 0o750))
	}
	path := filepath.Join(t.TempDir(), "talaria.db")
	synctest.Test(t, func(t *testing.T) {
		h := open(t, path)
		live(h)
		secrets, err := h.db.Secrets.Read(t.Context(), config.MainAgent, store.Private)
		must(t, err)
		write(t, filepath.Join(folder, "secrets.json"), secrets)
		_, secret, err := token.Store{Table: h.db.Table}.Create(t.Context(), token.Token{Agent: config.MainAgent, Holder: token.Owner(), Scopes: []token.Scope{token.Chat}})
		must(t, err)
		write(t, filepath.Join(folder, "token.json"), secret)
	})
	write(t, filepath.Join(folder, "dynamodb.json"), deployedRows(t))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(read(t, path))
	must(t, err)
	must(t, packer.Close())
	must(t, os.WriteFile(filepath.Join(folder, "talaria.db.gz"), packed.Bytes(), 0o600))

	restored(t, folder, func(t *testing.T, h *home) { contains(t, h.serve(), "a reply that waits", "a message that waits") })
}
