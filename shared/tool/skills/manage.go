package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"talaria/shared/state/conversation"
	"talaria/shared/state/skill"
	"talaria/shared/tool"
)

const (
	maxContent   = 100_000
	maxFileBytes = 1 << 20
	// twinLikeness is how alike two descriptions must be for a review's new skill to count as a copy.
	twinLikeness = 0.7
)

type manageArguments struct {
	Action      string `json:"action" enum:"create,patch,edit,delete,write_file,remove_file"`
	Name        string `json:"name"`
	Content     string `json:"content,omitempty" jsonschema:"create, edit: all of SKILL.md, with name and description in YAML frontmatter"`
	Category    string `json:"category,omitempty" alias:"frontmatter"`
	OldString   string `json:"old_string,omitempty"`
	NewString   string `json:"new_string,omitempty"`
	ReplaceAll  bool   `json:"replace_all,omitempty"`
	FilePath    string `json:"file_path,omitempty" jsonschema:"under references/, templates/, scripts/ or assets/"`
	FileContent string `json:"file_content,omitempty"`
}

// Report is the result of skill_manage.
type Report struct {
	Success bool   `json:"success"`
	Name    string `json:"name"`
	// Outcome is created, updated, unchanged, deleted or pending.
	Outcome string `json:"outcome"`
	// Version is the short id of the version that was made.
	Version string `json:"version,omitempty"`
	Note    string `json:"note,omitempty"`
}

func (l Library) manage(ctx context.Context, call tool.Call, in manageArguments) (tool.Result, error) {
	in.Action, in.Name = strings.ToLower(in.Action), skill.Slug(in.Name)
	if in.Name == "" {
		return tool.Result{}, errors.New("a name needs letters or digits")
	}
	edit := skill.Edit{
		Scope: call.Scope(), Name: in.Name, Key: call.Key, Category: in.Category, Apply: in.apply,
		// In a group even the owner's words change only the group's own copy.
		Owner: call.Scope() == conversation.PersonScope(conversation.OwnerPerson),
		From:  skill.Provenance{Author: skill.Agent, Origin: "session " + call.Session.ID, Taint: cmp.Or(call.Session.Taint, call.Taint)},
	}
	if fork := call.Input.Profile.Fork; fork != nil {
		edit.From.Author, edit.From.Origin = skill.Review, "session "+fork.ID
	}
	switch in.Action {
	case "delete":
		return l.delete(ctx, edit)
	case "create":
		if err := l.refuseTwin(ctx, edit, in.Content); err != nil {
			return tool.Result{}, err
		}
	}
	written, err := l.Store.Write(ctx, edit)
	if err != nil {
		return tool.Result{}, err
	}
	report := Report{Success: true, Name: in.Name, Outcome: "updated", Version: written.Ref.Short()}
	switch {
	case written.Unchanged:
		report.Outcome = "unchanged"
	case written.Waits != "":
		report.Outcome, report.Note = "pending", "Not in use until the user approves it, because "+written.Waits+". They will be asked."
	case written.Created:
		report.Outcome = "created"
	}
	return tool.JSON(report)
}

func (in manageArguments) apply(files skill.Files) error {
	_, exists := files[skill.MainFile]
	switch {
	case in.Action == "create" && exists:
		return fmt.Errorf("skill %s exists already; read it with skill_view, and patch it", in.Name)
	case in.Action != "create" && !exists:
		return fmt.Errorf("%w: %s", skill.ErrNoSkill, in.Name)
	}
	name, err := in.file()
	if err != nil {
		return err
	}
	if _, exists := files[name]; !exists && (in.Action == "patch" || in.Action == "remove_file") {
		return fmt.Errorf("skill %s has no file %s", in.Name, name)
	}
	text := cmp.Or(in.FileContent, in.Content)
	switch in.Action {
	case "create", "edit", "write_file":
	case "patch":
		old, _ := files.Text(name)
		if n := strings.Count(old, in.OldString); in.OldString == "" || n == 0 || n > 1 && !in.ReplaceAll {
			return fmt.Errorf("old_string must occur exactly once in %s, or set replace_all; skill_view shows the text", name)
		}
		text = strings.ReplaceAll(old, in.OldString, in.NewString)
	case "remove_file":
		delete(files, name)
		return nil
	default:
		return errors.New("the action must be create, patch, edit, delete, write_file or remove_file")
	}
	if len(text) > maxFileBytes || name == skill.MainFile && utf8.RuneCountInString(text) > maxContent {
		return fmt.Errorf("SKILL.md may have %d characters, and another file %d bytes", maxContent, maxFileBytes)
	}
	files[name] = []byte(text)
	return nil
}

func (in manageArguments) file() (string, error) {
	name := path.Clean(cmp.Or(in.FilePath, skill.MainFile))
	folder, _, nested := strings.Cut(name, "/")
	switch {
	case in.Action == "create" || in.Action == "edit":
		return skill.MainFile, nil
	case in.Action == "patch", nested && skill.SupportFolder(folder):
		return name, nil
	case in.Action != "write_file" && in.Action != "remove_file":
		return name, nil // The action itself is refused.
	default:
		return "", errors.New("file_path must be under references/, templates/, scripts/ or assets/")
	}
}

func (l Library) refuseTwin(ctx context.Context, edit skill.Edit, content string) error {
	existing, err := l.Store.List(ctx, edit.Scope)
	if err != nil {
		return err
	}
	doc, _ := skill.Parse(content, edit.Name) // Writing reports what is wrong with it.
	words := skill.Words(doc.Description)
	for _, k := range existing {
		alike := edit.From.Author.Background() && skill.Likeness(words, skill.Words(k.Description)) >= twinLikeness
		if k.Name != edit.Name && (alike || skill.Stem(k.Name) == skill.Stem(edit.Name)) {
			return fmt.Errorf("not created: %s is nearly the same. Read it with skill_view, and patch it instead", k.Name)
		}
	}
	return nil
}

func (l Library) delete(ctx context.Context, edit skill.Edit) (tool.Result, error) {
	k, err := l.Store.Find(ctx, edit.Scope, edit.Name)
	if err != nil {
		return tool.Result{}, err
	}
	if edit.From.Author.Background() || edit.From.Taint != "" || l.Store.Approval == "all" || k.Scope != edit.Scope && !edit.Owner {
		return tool.Result{}, fmt.Errorf("not deleted: here only a person can do that, with /skills remove %s", k.Name)
	}
	if _, err := l.Store.SetState(ctx, k, skill.Removed); err != nil {
		return tool.Result{}, err
	}
	return tool.JSON(Report{Success: true, Name: k.Name, Outcome: "deleted"})
}
