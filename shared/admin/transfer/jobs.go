package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"talaria/shared/admin"
	"talaria/shared/sandbox"
	"talaria/shared/state/recall"
	"talaria/shared/state/schedule"
)

const jobsFile = "cron/jobs.json"

// hermesJob is a record of cron/jobs.json.
type hermesJob struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Prompt   string   `json:"prompt"`
	Skills   []string `json:"skills,omitempty"`
	Skill    string   `json:"skill,omitempty"`
	Schedule struct {
		Kind    string `json:"kind"`
		Display string `json:"display"`
		RunAt   string `json:"run_at,omitempty"`
		Minutes int    `json:"minutes,omitempty"`
		Expr    string `json:"expr,omitempty"`
	} `json:"schedule"`
	Repeat struct {
		Times     *int `json:"times"`
		Completed int  `json:"completed"`
	} `json:"repeat"`
	Enabled   *bool  `json:"enabled"`
	State     string `json:"state"`
	PausedAt  string `json:"paused_at,omitempty"`
	NextRunAt string `json:"next_run_at,omitempty"`
	Deliver   string `json:"deliver"`
	Origin    struct {
		Platform string         `json:"platform"`
		Chat     recall.Content `json:"chat_id"`
		Thread   recall.Content `json:"thread_id"`
	} `json:"origin,omitzero"`
	Model         string   `json:"model,omitempty"`
	Provider      string   `json:"provider,omitempty"`
	Script        string   `json:"script,omitempty"`
	MonitorScript string   `json:"monitor_script,omitempty"`
	MonitorURL    string   `json:"monitor_url,omitempty"`
	NoAgent       bool     `json:"no_agent,omitempty"`
	Toolsets      []string `json:"enabled_toolsets,omitempty"`
}

// readJobs takes a bare list, or "jobs" as a list or a map.
func readJobs(text string) (records []json.RawMessage, err error) {
	data := []byte(escapeControls(text))
	var wrapped struct{ Jobs json.RawMessage }
	if json.Unmarshal(data, &wrapped) == nil {
		data = wrapped.Jobs
	}
	var byID map[string]json.RawMessage
	if len(data) == 0 || json.Unmarshal(data, &byID) == nil {
		for _, id := range slices.Sorted(maps.Keys(byID)) {
			records = append(records, byID[id])
		}
		return records, nil
	}
	return records, json.Unmarshal(data, &records)
}

// escapeControls mends the raw newlines and tabs that hand edits leave inside strings.
func escapeControls(text string) string {
	var out strings.Builder
	quoted, escaped := false, false
	for _, r := range text {
		if quoted && r < ' ' {
			fmt.Fprintf(&out, `\u%04x`, r)
			continue
		}
		quoted, escaped = quoted != (r == '"' && !escaped), r == '\\' && !escaped
		out.WriteRune(r)
	}
	return out.String()
}

func (s *Source) jobs(ctx context.Context, to *admin.Agent, report *Report) error {
	text, err := s.text(jobsFile)
	if err != nil {
		return err
	}
	records, err := readJobs(strings.TrimSpace(text))
	if err != nil {
		report.skip(jobsFile, err.Error())
	}
	for i, record := range records {
		var theirs hermesJob
		if err := json.Unmarshal(record, &theirs); err != nil {
			report.skip(fmt.Sprintf("job %d", i+1), err.Error())
			continue
		}
		theirs.Name = cmp.Or(theirs.Name, fmt.Sprintf("%.50s", theirs.Prompt), theirs.ID)
		if err := s.job(ctx, to, theirs, report); err != nil {
			report.skip(fmt.Sprintf("job %q", theirs.Name), err.Error())
		}
	}
	if report.Imported["jobs"] > 0 {
		report.Notes = append(report.Notes, "stop Hermes's gateway, or both will run these jobs. Past runs' outputs are not imported")
	}
	return ctx.Err()
}

func (s *Source) job(ctx context.Context, to *admin.Agent, theirs hermesJob, report *Report) error {
	if _, err := to.Jobs.Get(ctx, cmp.Or(theirs.ID, "-")); !errors.Is(err, schedule.ErrNoJob) {
		return err // An export's job, which the records have restored.
	}
	draft, err := theirs.draft()
	if err != nil {
		return err
	}
	if script := cmp.Or(theirs.MonitorScript, theirs.Script); script != "" {
		if draft.Script, err = s.script(ctx, to, script); err != nil {
			return err
		}
	}
	compose := func() (schedule.Job, error) {
		return to.Jobs.Compose(ctx, schedule.Terminal(), "hermes/"+cmp.Or(theirs.ID, theirs.Name), draft)
	}
	job, cause := compose()
	var notes []string
	if cause != nil {
		// A platform that Talaria lacks must not cost the job.
		notes, draft.Deliver = append(notes, fmt.Sprintf("job %q only keeps its results: %v", theirs.Name, cause)), new("local")
		if job, err = compose(); err != nil {
			return err
		}
	}
	if _, err := to.Jobs.Get(ctx, job.ID); !errors.Is(err, schedule.ErrNoJob) {
		return err
	}
	if theirs.State == "paused" || theirs.PausedAt != "" || theirs.Enabled != nil && !*theirs.Enabled {
		job.State, job.Next = schedule.Paused, time.Time{}
	}
	if _, err := to.Jobs.Create(ctx, job); err != nil {
		return err
	}
	if theirs.Script != "" {
		notes = append(notes, fmt.Sprintf("job %q now reports only when its script's output changes", theirs.Name))
	}
	report.Notes = append(report.Notes, notes...)
	report.count("jobs", 1)
	return nil
}

// draft goes by the stored kind: the text "30m" has meant different things in different releases.
func (j hermesJob) draft() (schedule.Draft, error) {
	when := map[string]string{"once": j.Schedule.RunAt, "interval": fmt.Sprintf("every %dm", j.Schedule.Minutes), "cron": j.Schedule.Expr}[j.Schedule.Kind]
	if fields := strings.Fields(when); j.Schedule.Kind == "cron" && len(fields) == 6 {
		when = strings.Join(fields[:5], " ")
	}
	draft := schedule.Draft{Schedule: &when, Name: &j.Name, Prompt: &j.Prompt, NoAgent: &j.NoAgent, Toolsets: &j.Toolsets, URL: &j.MonitorURL}
	if j.Repeat.Times != nil {
		draft.Repeat = new(*j.Repeat.Times - j.Repeat.Completed)
	}
	switch {
	case when == "":
		return draft, fmt.Errorf("its schedule is of the unknown kind %.40q", j.Schedule.Kind)
	case j.State == "completed" || draft.Repeat != nil && *draft.Repeat <= 0:
		return draft, errors.New("it has finished")
	}
	if len(j.Skills) == 0 && j.Skill != "" {
		j.Skills = []string{j.Skill}
	}
	draft.Skills = &j.Skills
	if j.Model != "" {
		draft.Model = new(strings.TrimPrefix(j.Provider+":"+j.Model, ":"))
	}
	origin := "local"
	if o := j.Origin; o.Platform != "" && o.Platform != "cli" {
		origin = strings.TrimSuffix(fmt.Sprintf("%s:%s:%s", o.Platform, o.Chat, o.Thread), ":")
	}
	draft.Deliver = new(strings.ReplaceAll(cmp.Or(j.Deliver, "origin"), "origin", origin))
	return draft, nil
}

// script copies a job's script to the owner's workspace, and returns the command that runs it.
func (s *Source) script(ctx context.Context, to *admin.Agent, name string) (*string, error) {
	if filepath.IsAbs(name) {
		name = filepath.Base(name)
	}
	if !filepath.IsLocal(name) || strings.ContainsRune(name, '\'') {
		return nil, fmt.Errorf("its script %q is not a plain name under scripts/", name)
	}
	data, err := os.ReadFile(s.path("scripts/" + name))
	if err != nil {
		return nil, err
	}
	interpreter := "python3"
	if ext := path.Ext(name); ext == ".sh" || ext == ".bash" {
		interpreter = "bash"
	}
	return new(fmt.Sprintf("%s ~/'scripts/%s'", interpreter, name)), workspaceOf(to, ownerScope).Write(ctx, sandbox.File{Path: "~/scripts/" + name, Data: data})
}

func asHermesJob(job schedule.Job) hermesJob {
	j := hermesJob{
		ID: job.ID, Name: job.Name, Prompt: job.Prompt, Skills: job.Skills, Enabled: new(job.State == schedule.Scheduled), State: string(job.State),
		Model: job.Model, MonitorURL: job.Watch.URL, NoAgent: job.NoAgent, Toolsets: job.Toolsets, Deliver: "local",
	}
	j.Schedule.Kind, j.Schedule.Display, j.Schedule.Minutes, j.Schedule.Expr = string(job.When.Kind), job.When.Display, job.When.Minutes, job.When.Expr
	if !job.When.OneExpression() {
		j.Enabled, j.State = new(false), string(schedule.Paused) // Hermes would run it at the wrong times.
	}
	if job.When.Kind == schedule.Once {
		j.Schedule.RunAt = job.When.At.Format(time.RFC3339)
	}
	if j.Repeat.Completed = job.Done; job.Repeat > 0 {
		j.Repeat.Times = &job.Repeat
	}
	if !job.Next.IsZero() {
		j.NextRunAt = job.Next.Format(time.RFC3339)
	}
	var targets []string
	for _, target := range job.Deliver {
		targets = append(targets, target.String())
	}
	j.Deliver = cmp.Or(strings.Join(targets, ","), j.Deliver)
	return j
}
