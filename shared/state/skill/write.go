package skill

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"talaria/shared/base/guard/scan"
	"talaria/shared/store"
)

const recentEdits = 8

// Edit is a change to a skill's files, or its creation.
type Edit struct {
	// Scope is the writer's. Only an Owner changes a shared skill; anyone else gets a copy of their own.
	Scope, Name string
	Owner       bool
	From        Provenance
	// Key, unless empty, makes a second edit with the same key do nothing.
	Key string
	// Apply changes the current files, which are empty if there is no such skill.
	Apply func(Files) error
	// Fresh starts from no files, without reading the old ones.
	Fresh bool
	// Category is for files that state none. Source and Tier go with an installed skill.
	Category, Source, Tier string
}

// Written is the outcome of an Edit.
type Written struct {
	Skill Skill
	Ref   Ref
	// Created means that the scope had no such skill to use; Unchanged, that the files were the same.
	Created, Unchanged bool
	// Waits says why the version needs approval, if it does.
	Waits string
}

// Write makes a new version. The agent's own writes are scanned, and may be left waiting for a person.
func (s *Store) Write(ctx context.Context, edit Edit) (written Written, err error) {
	err = store.Retry(ctx, func() error {
		written, err = s.tryWrite(ctx, edit)
		return err
	})
	return written, err
}

func (s *Store) tryWrite(ctx context.Context, edit Edit) (Written, error) {
	seen, err := s.Find(ctx, edit.Scope, edit.Name)
	if err != nil && !errors.Is(err, ErrNoSkill) {
		return Written{}, err
	}
	k := seen
	if seen.Scope != edit.Scope && (!edit.Owner || !seen.Usable() || edit.From.Author.Background()) {
		if k, err = s.record(ctx, edit.Scope, seen.Name); err != nil {
			return Written{}, err
		}
	}
	written := Written{Skill: k, Ref: k.Live, Created: !seen.Usable()}
	if written.Waits, err = s.waits(ctx, seen, edit); err != nil {
		return Written{}, err
	}
	if edit.Key != "" && slices.Contains(k.Edits, edit.Key) {
		if k.Pending.Number == 0 {
			written.Waits = ""
		} else if written.Waits != "" || k.Pending.Number == k.Versions && k.Edits[len(k.Edits)-1] == edit.Key {
			written.Ref, written.Waits = k.Pending, cmp.Or(written.Waits, "it looks suspicious")
		}
		written.Created = k.CreatedBy == edit.Key
		return written, nil
	}
	base, err := s.base(ctx, seen, k, edit, written.Waits != "")
	if err != nil {
		return Written{}, err
	}
	files := Files{}
	maps.Copy(files, base.Files)
	if err := edit.Apply(files); err != nil {
		return Written{}, err
	}
	if base.Files != nil && maps.EqualFunc(files, base.Files, bytes.Equal) {
		return Written{Skill: base.Skill, Ref: base.Ref, Unchanged: true}, nil
	}
	if base.Ref == k.Pending {
		edit.From.Taint = cmp.Or(edit.From.Taint, base.Manifest.Taint)
	}
	return s.commitVersion(ctx, written, base, edit, files)
}

// waits gives the reason, if there is one, why an edit of a skill needs a person's approval.
func (s *Store) waits(ctx context.Context, k Skill, edit Edit) (string, error) {
	author := edit.From.Author
	switch {
	case author == Person || author == Installed:
		return "", nil
	case s.Approval == "all":
		return "every change needs approval", nil
	case edit.From.Taint != "" && s.Approval != "none":
		return "it was written after reading outside content", nil
	case k.Status() == "pending" && !edit.Fresh:
		return "it builds on a version that is waiting", nil
	case !author.Background() || !k.Usable():
		return "", nil
	}
	return s.Protected(ctx, k)
}

// Protected says why background work may not change a skill by itself, or nothing if it may.
func (s *Store) Protected(ctx context.Context, k Skill) (string, error) {
	switch {
	case k.Personal || k.Author == Bundled:
		return "a person wrote or chose it", nil
	case k.Pinned:
		return "it is pinned", nil
	case k.Scope == Shared:
		return "it is shared", nil
	case s.InUse == nil:
		return "", nil
	}
	used, err := s.InUse(ctx, k.Scope)
	if slices.Contains(used, k.Name) {
		return "a job uses it", err
	}
	return "", err
}

// base is the version that an edit starts from. Only one that will itself wait may build on one that waits.
func (s *Store) base(ctx context.Context, seen, target Skill, edit Edit, waits bool) (Loaded, error) {
	switch {
	case edit.Fresh:
		return Loaded{Ref: target.Live}, nil
	case waits && target.Pending.Number > 0:
		return s.Open(ctx, target, target.Pending)
	case seen.Usable():
		return s.Open(ctx, seen, seen.Live)
	default:
		return Loaded{}, nil
	}
}

func (s *Store) commitVersion(ctx context.Context, written Written, base Loaded, edit Edit, files Files) (Written, error) {
	k := written.Skill
	byPerson := edit.From.Author == Person || edit.From.Author == Installed
	doc, err := files.Document(k.Name)
	if err == nil {
		err = files.Check()
	}
	if err == nil && !byPerson {
		err = checkLearned(doc, k.Name, base.Files, files)
		written.Waits = cmp.Or(suspicion(base.Files, files), written.Waits)
	}
	if err != nil {
		return Written{}, err
	}
	version, err := s.writeVersion(ctx, k, base.Ref, edit.From, files)
	if err != nil {
		return Written{}, err
	}
	doc.Name, doc.Category = k.Name, cmp.Or(doc.Category, Slug(edit.Category), k.Category)
	k.Versions, version.Approved = version.Number, written.Waits == ""
	switch {
	case version.Approved:
		k.goLive(version, doc.Meta)
		k.Pending, k.Personal = Ref{}, k.Personal || byPerson
		k.Source, k.Tier = cmp.Or(edit.Source, k.Source), cmp.Or(edit.Tier, k.Tier)
	case !k.Usable():
		k.Meta, k.Pending, k.Author, k.State = doc.Meta, version.Ref, edit.From.Author, cmp.Or(k.State, Active)
	default:
		k.Pending = version.Ref
	}
	if edit.Key != "" {
		k.Edits = append(k.Edits[max(0, len(k.Edits)-recentEdits+1):], edit.Key)
	}
	if written.Created {
		k.CreatedBy = edit.Key
	}
	written.Skill, written.Ref = k, version.Ref
	if err = s.Store.Table.Commit(ctx, s.put(k), s.putVersion(k, version), s.voidShortlist(k.Scope)); edit.Key != "" {
		err = store.Unconfirmed(err)
	}
	return written, err
}

func (k *Skill) goLive(version Version, meta Meta) {
	meta.Name, meta.Category = k.Name, cmp.Or(meta.Category, k.Category)
	k.Meta, k.Live, k.Author, k.State, k.Updated = meta, version.Ref, version.Author, Active, time.Now().UTC()
}

// checkLearned is strict with the form of what the agent writes.
func checkLearned(doc Document, name string, before, after Files) error {
	switch {
	case (doc.Inferred || doc.Body == "") && !bytes.Equal(before[MainFile], after[MainFile]):
		return errors.New("SKILL.md must start with name and description between two --- lines, and go on with the steps")
	case doc.Name != name:
		return fmt.Errorf("the name in SKILL.md must be %q", name)
	}
	return nil
}

// suspicion is the reason to ask a person about what the agent wrote, if there is one. Only findings that it added count.
func suspicion(before, after Files) string {
	known := map[string]int{}
	for _, finding := range before.Scan() {
		known[finding.File+finding.Reason+string(finding.Severity)]++
	}
	for _, finding := range after.Scan() {
		key := finding.File + finding.Reason + string(finding.Severity)
		known[key]--
		speaksToModel := finding.Kind == scan.Injection || finding.Kind == scan.Markup || finding.Kind == scan.Hidden
		if known[key] < 0 && (finding.Severity == scan.Dangerous || speaksToModel) {
			return "it looks suspicious: " + finding.String()
		}
	}
	return ""
}
