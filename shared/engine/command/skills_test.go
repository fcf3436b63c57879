package command_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
	"talaria/shared/systemtest/agenttest"
)

func writeShared(t *testing.T, w *agenttest.World, name string, from skill.Provenance) skill.Skill {
	t.Helper()
	written, err := w.Agent().Skills.Write(t.Context(), skill.Edit{Scope: skill.Shared, Name: name, From: from, Apply: func(files skill.Files) error {
		files[skill.MainFile] = []byte("---\nname: " + name + "\ndescription: Do it my way.\n---\n1. Start.\n")
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return written.Skill
}

func TestOnlyTheOwnerReadsASharedSkillsHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{Script: recount})
		writeShared(t, w, "meals", skill.Provenance{Author: skill.Person, Origin: "clinic.example"})
		if got := w.AskAs("bo", "/skills history meals"); !strings.Contains(got, "Only the owner") {
			t.Errorf("a member was told %q", got)
		}
		if got := w.AskAs(conversation.OwnerPerson, "/skills history meals"); !strings.Contains(got, "clinic.example") {
			t.Errorf("the owner was told %q", got)
		}
	})
}

func TestUndoingAnEditOfABundledSkillBringsBackTheOriginal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := agenttest.New(t, agenttest.Setup{Script: recount})
		edited := writeShared(t, w, "code-review", skill.Provenance{Author: skill.Person})
		if got := w.Ask("/skills undo " + edited.Live.Short()); !strings.Contains(got, "is at version 0") {
			t.Errorf("got %q", got)
		}
	})
}
