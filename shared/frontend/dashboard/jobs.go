package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/base/clip"
	"talaria/shared/state/schedule"
)

const shownRuns = 30

func (v *visit) jobs(ctx context.Context) error {
	jobs, err := v.Jobs.List(ctx, v.scope())
	if err != nil {
		return err
	}
	return v.page("jobs", "Jobs",
		list(g.Map(jobs, func(job schedule.Job) g.Node {
			return h.Li(link(path("jobs", job.ID), job.Name), tag(string(job.State)), details(g.Text(job.Timing())))
		})),
		g.If(len(jobs) == 0, empty("There are no jobs yet. Ask for one in the chat: “every weekday at 8, send me the weather”.")),
	)
}

func (v *visit) ownJob(ctx context.Context) (schedule.Job, error) {
	jobs, err := v.Jobs.List(ctx, v.scope())
	if err != nil {
		return schedule.Job{}, err
	}
	if i := slices.IndexFunc(jobs, func(job schedule.Job) bool { return job.ID == v.r.PathValue("id") }); i >= 0 {
		return jobs[i], nil
	}
	return schedule.Job{}, errNotFound
}

func (v *visit) job(ctx context.Context) error {
	job, err := v.ownJob(ctx)
	if err != nil {
		return err
	}
	runs, err := v.Jobs.Runs(ctx, job.ID, shownRuns)
	if err != nil {
		return err
	}
	var items g.Group
	for _, run := range runs {
		result := h.P(g.Text(cmp.Or(run.Error, run.Excerpt)))
		if run.ID == v.r.URL.Query().Get("run") {
			output, err := v.Jobs.Output(ctx, run)
			if err != nil {
				return err
			}
			result = h.Div(v.markdown(output))
		}
		items = append(items, v.runItem(run, result))
	}
	return v.page("job", job.Name, v.jobCard(job), heading("Runs"), list(items), g.If(len(runs) == 0, empty("It has not run yet.")))
}

func (v *visit) jobCard(job schedule.Job) g.Node {
	toggle := button("Pause", "do", "pause")
	if job.State == schedule.Paused {
		toggle = button("Resume", "do", "resume")
	}
	return form(path("jobs", job.ID), h.Class("card"),
		verbatim(job.Prompt),
		details(tag(string(job.State)), g.Textf(" %s Results go to %s. %s", job.Timing(), job.Destination(), v.Jobs.Warning(job))),
		hidden("key", rand.Text()),
		h.Div(h.Class("row"),
			button("Run now", "do", "run", primary()),
			toggle,
			h.Details(h.Summary(g.Text("Remove…")), button("Remove for good", "do", "remove")),
		),
	)
}

func (v *visit) runItem(run schedule.Run, result g.Node) g.Node {
	due := g.Text(v.when(run.Due))
	if run.Output != "" {
		due = h.A(h.Href(query("run", run.ID)), due)
	}
	return h.Li(
		h.Span(due),
		tag(run.Outcome()),
		result,
		g.Map(run.Deliveries, func(d schedule.Delivery) g.Node { return details(g.Textf("%s: %s %s", d.Target, d.Status, d.Error)) }),
	)
}

func (v *visit) changeJob(ctx context.Context) error {
	job, err := v.ownJob(ctx)
	if err != nil {
		return err
	}
	switch v.field("do") {
	case "pause":
		_, err = v.Jobs.Pause(ctx, job.ID)
	case "resume":
		_, err = v.Jobs.Resume(ctx, job.ID)
	case "run":
		_, err = v.Jobs.RunNow(ctx, job, clip.Prefix(v.field("key"), 64))
	case "remove":
		return v.seeOther(path("jobs"), v.Jobs.Remove(ctx, job.ID))
	default:
		err = errNotFound
	}
	return v.seeOther(path("jobs", job.ID), err)
}
