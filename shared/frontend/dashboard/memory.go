package dashboard

import (
	"context"
	"net/http"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/state/memory"
)

const shownChanges = 30

func (v *visit) memory(ctx context.Context) error { return v.showMemory(ctx, nil) }

// showMemory keeps what was typed in the editor if saving it was refused.
func (v *visit) showMemory(ctx context.Context, refusal error) error {
	snapshot, err := v.Memory.Read(ctx, v.scope())
	if err != nil {
		return err
	}
	changes, err := v.Memory.History(ctx, v.scope(), shownChanges)
	if err != nil {
		return err
	}
	status, shown := http.StatusOK, page{name: "memory", title: "Memory"}
	var editors g.Group
	for _, file := range []memory.File{snapshot.User, snapshot.Notes} {
		before := memory.Format(file.Entries)
		text := before
		if refusal != nil && string(file.Target) == v.r.PathValue("target") {
			status, shown.problem, before, text = http.StatusBadRequest, refusal.Error(), v.field("before"), v.field("text")
		}
		editors = append(editors, memoryEditor(file, before, text))
	}
	shown.body = g.Group{
		g.Map(snapshot.Pending, proposalCard),
		editors,
		g.If(len(changes) > 0, g.Group{heading("History"), list(g.Map(changes, v.changeItem))}),
	}
	v.show(status, shown)
	return nil
}

func proposalCard(proposal memory.Proposal) g.Node {
	return decision(path("memory", "proposals", proposal.ID), "Waiting for you",
		g.Map(proposal.Operations, func(o memory.Operation) g.Node { return verbatim(o.String()) }),
		details(g.Text("Drawn from outside content: "+proposal.Origin)),
	)
}

// memoryEditor sends back what it started from, so that saving keeps what was learned meanwhile.
func memoryEditor(file memory.File, before, text string) g.Node {
	target, title := string(file.Target), "The agent's notes"
	if file.Target == memory.User {
		title = "About you"
	}
	return form(path("memory", target), h.Class("card"),
		h.H2(h.Label(h.For(target), g.Text(title)), space(), aside(file.Target.FileName())),
		hidden("before", before),
		h.Textarea(h.ID(target), h.Name("text"), h.Rows("8"), g.Text(text)),
		h.Div(h.Class("row"),
			h.Span(h.Class("meta grow"), g.Text(file.Usage()+". A line with only § separates entries.")),
			h.Button(primary(), g.Text("Save")),
		),
	)
}

func (v *visit) changeItem(change memory.Change) g.Node {
	number := strconv.FormatInt(change.Number, 10)
	return h.Li(
		h.Span(g.Text(change.Summary())),
		form(path("memory", "changes", number), h.Button(h.Aria("label", "Undo change "+number), g.Text("Undo"))),
		details(g.Text(v.when(change.Time)+" · by "+change.Author)),
	)
}

func (v *visit) saveMemory(ctx context.Context) error {
	target, err := memory.ParseTarget(v.r.PathValue("target"))
	if err != nil {
		return err
	}
	if _, err := v.Memory.Rewrite(ctx, v.scope(), target, v.token.Holder.Person, memory.Parse(v.field("before")), memory.Parse(v.field("text"))); err != nil {
		return v.showMemory(ctx, err)
	}
	return v.seeOther(path("memory"), nil)
}

func (v *visit) undoMemory(ctx context.Context) error {
	number, err := strconv.ParseInt(v.r.PathValue("id"), 10, 64)
	if err != nil {
		return errNotFound
	}
	_, err = v.Memory.Undo(ctx, v.scope(), number, v.token.Holder.Person, "")
	return v.seeOther(path("memory"), err)
}

func (v *visit) decideMemory(ctx context.Context) error {
	_, err := v.Memory.Decide(ctx, v.scope(), v.r.PathValue("id"), v.field("do") == "approve", "")
	return v.seeOther(path("memory"), err)
}
