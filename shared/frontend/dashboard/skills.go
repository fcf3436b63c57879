package dashboard

import (
	"context"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/state/skill"
)

func (v *visit) skills(ctx context.Context) error {
	skills, err := v.Skills.All(ctx, v.scope())
	if err != nil {
		return err
	}
	skills = slices.DeleteFunc(skills, func(k skill.Skill) bool { return !k.Usable() && (k.Live.Number == 0 || !v.manages(k)) })
	slices.SortStableFunc(skills, func(a, b skill.Skill) int { return b.Updated.Compare(a.Updated) })
	waiting, err := v.Skills.Waiting(ctx, v.scope(), v.owner())
	if err != nil {
		return err
	}
	return v.page("skills", "Skills",
		g.Map(waiting, func(k skill.Skill) g.Node { return v.waitingCard(ctx, k) }),
		list(g.Map(skills, skillItem)),
	)
}

func (v *visit) manages(k skill.Skill) bool { return v.owner() || k.Scope != skill.Shared }

func (v *visit) waitingCard(ctx context.Context, k skill.Skill) g.Node {
	change, from, err := v.Skills.PendingDiff(ctx, k)
	if err != nil {
		change = "This version cannot be read: " + v.Redact(err.Error())
	}
	return decision(path("skills", k.Name, "decision"), k.Name+" waits for you",
		details(g.Textf("Version %d, ", k.Pending.Number), provenance(from)),
		diff(change),
		hidden("shown", k.Pending.Short()),
	)
}

func skillItem(k skill.Skill) g.Node {
	return h.Li(
		link(path("skills", k.Name), k.Name),
		h.Span(h.Class("meta"),
			g.If(k.Uses > 0, g.Textf("Uses: %d ", k.Uses)),
			tag(string(k.Author)),
			g.If(!k.Usable(), g.Group{space(), warning(k.Status())}),
		),
		h.P(g.Text(k.Description)),
	)
}

func provenance(from skill.Provenance) g.Node {
	return g.Group{g.Textf("by %s", from.Author), g.If(from.Origin != "", g.Text(", from "+from.Origin)), taintWarning(from.Taint)}
}

func diff(text string) g.Node {
	classes := map[byte]string{'+': "added", '-': "removed", '@': "place"}
	var lines g.Group
	for line := range strings.Lines(text) {
		lines = append(lines, h.Span(h.Class(classes[line[0]]), g.Text(line)))
	}
	return h.Pre(h.Class("diff"), lines)
}

// decideSkill goes by the id of the version that was shown, so that a newer one is never approved unseen.
func (v *visit) decideSkill(ctx context.Context) error {
	k, err := v.Skills.FindWaiting(ctx, v.scope(), v.owner(), v.field("shown"))
	if err == nil {
		_, err = v.Skills.Decide(ctx, k, v.field("do") == "approve")
	}
	return v.seeOther(path("skills"), err)
}
