package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/admin"
	"talaria/shared/state/skill"
)

// skill shows a member only the live version of a shared skill, since its past may be the owner's own.
func (v *visit) skill(ctx context.Context) error {
	k, err := v.Skills.Find(ctx, v.scope(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	if !v.manages(k) && !k.Usable() {
		return errNotFound
	}
	var history []skill.Version
	if v.manages(k) {
		if history, err = v.Skills.History(ctx, k); err != nil {
			return err
		}
	}
	text, files := v.liveContent(ctx, k)
	return v.page("skill", k.Name,
		h.P(g.Text(k.Description)),
		details(
			tag(k.Status()), g.Textf(" by %s", k.Author),
			g.If(len(files) > 0, g.Text(" · Files: ")),
			g.Map(files, func(name string) g.Node { return g.Group{code(name), space()} }),
		),
		g.If(text != "", h.Pre(h.Class("card"), g.Text(text))),
		g.If(len(history) > 0, g.Group{
			heading("Versions"),
			list(g.Map(history, func(version skill.Version) g.Node { return v.versionItem(k, version) })),
		}),
		v.chosenChange(ctx, k, history),
	)
}

func (v *visit) liveContent(ctx context.Context, k skill.Skill) (text string, files []string) {
	if !k.Usable() {
		return "", nil
	}
	loaded, err := v.Skills.Open(ctx, k, k.Live)
	if err != nil {
		return "This version fails verification, and is not loaded: " + v.Redact(err.Error()), nil
	}
	return loaded.Document.Body, loaded.Files.Paths()
}

func (v *visit) versionItem(k skill.Skill, version skill.Version) g.Node {
	number := strconv.Itoa(version.Number)
	standing := warning("not approved")
	switch {
	case k.Usable() && version.Number == k.Live.Number:
		standing = tag("live")
	case version.Approved:
		standing = form(path("skills", k.Name, "rollback"), button("Roll back to "+number, "version", number))
	}
	return h.Li(
		link(query("version", number)+"#change", "Version "+number),
		standing,
		details(
			g.Text(v.when(version.Created)+" · "),
			provenance(version.Provenance),
			g.Textf(" · uses: %d, failures: %d", version.Uses, version.Failures),
			g.If(version.Short() != "", g.Group{g.Text(" · manifest "), code(version.Short())}),
		),
	)
}

// chosenChange shows what the version in the address changed, or else the live one.
func (v *visit) chosenChange(ctx context.Context, k skill.Skill, history []skill.Version) g.Node {
	asked, _ := strconv.Atoi(v.r.URL.Query().Get("version"))
	number := cmp.Or(asked, k.Live.Number)
	i := slices.IndexFunc(history, func(version skill.Version) bool { return version.Number == number })
	if i < 0 || number <= 0 {
		return nil
	}
	change := v.changeIn(ctx, k, history[i])
	return g.If(change != "", g.Group{h.H2(h.ID("change"), g.Textf("What version %d changed", number)), diff(change)})
}

// changeIn compares a version with the one that was live before it.
func (v *visit) changeIn(ctx context.Context, k skill.Skill, version skill.Version) string {
	after, err := v.Skills.Open(ctx, k, version.Ref)
	var before skill.Loaded
	// A first version has none before it, unless the skill is bundled.
	if previous, missing := v.Skills.Version(ctx, k, version.Previous); err == nil && missing == nil {
		before, err = v.Skills.Open(ctx, k, previous.Ref)
	}
	if err != nil {
		return "This change cannot be read: " + v.Redact(err.Error())
	}
	return skill.Diff(before.Files, after.Files)
}

func (v *visit) rollbackSkill(ctx context.Context) error {
	k, err := v.Skills.Find(ctx, v.scope(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	if !v.manages(k) {
		return admin.ErrOwnerOnly
	}
	number, err := strconv.Atoi(v.field("version"))
	if err != nil || number < 0 {
		return errNotFound
	}
	_, err = v.Skills.Rollback(ctx, k, number)
	return v.seeOther(path("skills", k.Name), err)
}
