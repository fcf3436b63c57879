package admin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/state/skill"
)

// furnish gives a person a chat message, a memory, and a skill with two versions.
func (w *world) furnish(person, skillName string) {
	ctx, main, scope := w.t.Context(), w.agent(config.MainAgent), conversation.PersonScope(person)
	must(w.t, second(main.Memory.Import(ctx, scope, memory.User, []string{"Likes herons"})))
	for _, chat := range []string{scope, scope + ":email:thread", "api:" + person + ":abc", "dashboard:" + person} {
		must(w.t, main.Conversations.Accept(ctx, chat, conversation.Input{ID: chat, Text: "hello"}))
	}
	for version := range 2 {
		must(w.t, second(main.Skills.Write(ctx, skill.Edit{
			Scope: scope, Name: skillName, Owner: true, From: skill.Provenance{Author: skill.Person},
			Apply: func(files skill.Files) error {
				files[skill.MainFile] = fmt.Appendf(nil, "---\nname: %s\ndescription: Feeds the cat.\n---\nStep %d", skillName, version)
				return nil
			},
		})))
	}
}

func TestWhatIsNoPersonIsRefusedAndNothingIsErased(t *testing.T) {
	onBothSites(t, func(t *testing.T, w *world) {
		w.furnish("owner", "juno")
		before := w.everything()
		for name, want := range map[string]string{
			"juno": "is no person", "shared": "is no person", "roster": "is no person", "": "is no person", "telegram:": "is no person", "a:b/juno": "is no person",
			"telegram:404": "nothing is stored", "person:owner": "nothing is stored", "dashboard:owner": "nothing is stored", "owner:email:thread": "is no person",
		} {
			if err := w.Forget(t.Context(), host, name); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("forgetting %q: %v, want %q", name, err, want)
			}
		}
		if after := w.everything(); !slices.Equal(before, after) {
			t.Errorf("the store went from %q to %q", before, after)
		}
	})
}

func TestForgettingSparesAPersonWhoseNameStartsTheSame(t *testing.T) {
	onBothSites(t, func(t *testing.T, w *world) {
		w.furnish("matrix:@a:example.org:8448", "juno")
		before := w.everything()
		w.furnish("matrix:@a:example.org", "juno")
		must(t, w.Forget(t.Context(), host, "matrix:@a:example.org"))
		// The records that keep a message from arriving twice hold only digests, and expire.
		seen := func(name string) bool { return strings.HasPrefix(name, "main/seen/") }
		if before, after := slices.DeleteFunc(before, seen), slices.DeleteFunc(w.everything(), seen); !slices.Equal(before, after) {
			t.Errorf("what is left is %q, want %q", after, before)
		}
	})
}
