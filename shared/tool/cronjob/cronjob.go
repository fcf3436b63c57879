// Package cronjob is the tool with which the model schedules reminders and tasks.
package cronjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/state/memory"
	"talaria/shared/state/schedule"
	"talaria/shared/tool"
)

type arguments struct {
	Action   string   `json:"action" enum:"create,list,update,pause,resume,remove,run,runs"`
	JobID    string   `json:"job_id,omitempty" jsonschema:"id or name"`
	Schedule string   `json:"schedule,omitempty" jsonschema:"in the user's zone. Once: 'in 20m', 'tomorrow at 9', ISO time. Repeating: 'every 2h', 'weekdays at 9:30am', cron"`
	Prompt   string   `json:"prompt,omitempty" jsonschema:"the whole task; a run does not see this chat"`
	NoAgent  *bool    `json:"no_agent,omitempty" jsonschema:"true for a plain reminder: prompt is sent as it is"`
	Name     string   `json:"name,omitempty"`
	Repeat   int      `json:"repeat,omitempty" jsonschema:"number of runs, if limited"`
	Timezone string   `json:"timezone,omitempty" jsonschema:"IANA name, if not the user's"`
	Deliver  string   `json:"deliver,omitempty" jsonschema:"origin (default), home, local, a group's name or platform:chat"`
	Skills   []string `json:"skills,omitempty"`
	Toolsets []string `json:"enabled_toolsets,omitempty"`
	URL      string   `json:"monitor_url,omitempty" jsonschema:"run only when this changes"`
	Script   string   `json:"monitor_script,omitempty" jsonschema:"or when this shell command's output does"`
	Fields   []string `json:"monitor_fields,omitempty" jsonschema:"JSON paths to compare"`
	Secret   string   `json:"monitor_secret,omitempty" jsonschema:"name of the variable with the URL's bearer token"`
	Clear    []string `json:"clear,omitempty" jsonschema:"on update, arguments to unset"`
}

// draft takes an empty argument for an absent one, since models fill in those that they do not need.
func (in arguments) draft() schedule.Draft {
	text := func(name, value string) *string {
		if strings.TrimSpace(value) == "" && !slices.Contains(in.Clear, name) {
			return nil
		}
		return &value
	}
	list := func(name string, values []string) *[]string {
		if len(values) == 0 && !slices.Contains(in.Clear, name) {
			return nil
		}
		return &values
	}
	draft := schedule.Draft{
		Schedule: text("schedule", in.Schedule), Zone: text("timezone", in.Timezone), Name: text("name", in.Name),
		Prompt: text("prompt", in.Prompt), Deliver: text("deliver", in.Deliver), NoAgent: in.NoAgent,
		URL: text("monitor_url", in.URL), Script: text("monitor_script", in.Script), Secret: text("monitor_secret", in.Secret),
		Skills: list("skills", in.Skills), Toolsets: list("enabled_toolsets", in.Toolsets), Fields: list("monitor_fields", in.Fields),
	}
	if in.Repeat != 0 || slices.Contains(in.Clear, "repeat") {
		draft.Repeat = &in.Repeat
	}
	return draft
}

func (in arguments) action() string {
	action := strings.ToLower(strings.TrimSpace(in.Action))
	return cmp.Or(map[string]string{"add": "create", "edit": "update", "delete": "remove"}[action], action)
}

type summary struct {
	ID       string    `json:"job_id"`
	Name     string    `json:"name"`
	Prompt   string    `json:"prompt"`
	Schedule string    `json:"schedule"`
	Timing   string    `json:"timing"`
	Next     time.Time `json:"next_run_at,omitzero"`
	Deliver  string    `json:"deliver"`
	Warning  string    `json:"warning,omitempty"`
	NoAgent  bool      `json:"no_agent,omitempty"`
	Skills   []string  `json:"skills,omitempty"`
	URL      string    `json:"monitor_url,omitempty"`
	Script   string    `json:"monitor_script,omitempty"`
	Fields   []string  `json:"monitor_fields,omitempty"`
	LastRun  string    `json:"last_run,omitempty"`
}

type answer struct {
	Success bool      `json:"success"`
	Message string    `json:"message,omitempty"`
	Job     summary   `json:"job,omitzero"`
	Jobs    []summary `json:"jobs,omitzero"`
	Runs    []string  `json:"runs,omitzero"`
}

func (m manager) summarise(job schedule.Job) summary {
	return summary{
		ID: job.ID, Name: job.Name, Prompt: job.Prompt, Schedule: job.When.Display, Timing: job.Timing(), Next: job.Next,
		Deliver: job.Destination(), Warning: m.jobs.Warning(job), NoAgent: job.NoAgent, Skills: job.Skills,
		URL: job.Watch.URL, Script: job.Watch.Script, Fields: job.Watch.Fields,
	}
}

// unvettedTaint marks the text of a reminder that a turn set, unasked, after reading outside content.
const unvettedTaint = "a reminder that I wrote after reading outside content"

// draft is vouched for if the person approved it, or dictated a reminder.
func (m manager) draft(call tool.Call, in arguments) schedule.Draft {
	draft := in.draft()
	said := memory.Edit{Operations: []memory.Operation{{Action: memory.Add, Content: in.Name + " " + in.Prompt}}}
	plain := in.action() == "create" && in.NoAgent != nil && *in.NoAgent && in.URL+in.Script == ""
	// After outside content anything but a plain reminder gets here only by an approval, for now or standing.
	draft.Vouched = call.Answer != nil || !plain && call.Besides(unvettedTaint).Taint != "" && !m.gate.Waived(call.Scene) ||
		plain && memory.Quotes(said, conversation.OwnWords(call.History))
	return draft
}

type manager struct {
	jobs *schedule.Runner
	gate *approval.Gate
}

// Tool returns the cronjob tool.
func Tool(jobs *schedule.Runner, gate *approval.Gate) tool.Tool {
	m := manager{jobs, gate}
	return tool.New(tool.Tool{
		Name: "cronjob", Toolset: "cronjob", Ask: m.ask, Timeout: 4 * time.Minute,
		Description: "Schedule and manage reminders, recurring tasks and watches. Tell the user the next run times that it returns.",
		Available: func(scene conversation.Scene) bool {
			profile := scene.Input.Profile
			return profile.Kind != conversation.Subagent && (profile.Job == "" || jobs.Config.Cron.AllowAgentScheduling)
		},
	}, m.run)
}

func (m manager) run(ctx context.Context, call tool.Call, in arguments) (tool.Result, error) {
	switch in.action() {
	case "list":
		return m.list(ctx, call)
	case "create":
		job, err := m.jobs.Compose(ctx, call.Besides(unvettedTaint), call.Key, m.draft(call, in))
		if err == nil {
			job, err = m.jobs.Create(ctx, job)
		}
		return m.confirm(job, "Created.", err)
	case "update", "pause", "resume", "remove", "run", "runs":
		job, err := m.find(ctx, call, in)
		if err != nil {
			return tool.Result{}, err
		}
		return m.act(ctx, call, in, job)
	default:
		return tool.Result{}, errors.New("the action must be create, list, update, pause, resume, remove, run or runs")
	}
}

func (m manager) find(ctx context.Context, call tool.Call, in arguments) (schedule.Job, error) {
	return m.jobs.Find(ctx, call.Scope(), cmp.Or(in.JobID, in.Name))
}

func (m manager) act(ctx context.Context, call tool.Call, in arguments, job schedule.Job) (_ tool.Result, err error) {
	if in.action() == "runs" {
		return m.history(ctx, job)
	}
	if err := job.CheckManager(call.Input.Sender); err != nil {
		return tool.Result{}, err
	}
	message := "Updated."
	switch in.action() {
	case "update":
		job, err = m.jobs.Edit(ctx, call.Besides(unvettedTaint), job.ID, m.draft(call, in))
	case "pause":
		job, err = m.jobs.Pause(ctx, job.ID)
	case "resume":
		job, err = m.jobs.Resume(ctx, job.ID)
	case "run":
		message = "A run has started, and its result is delivered separately."
		_, err = m.jobs.RunNow(ctx, job, call.Key)
	case "remove":
		if err := m.jobs.Remove(ctx, job.ID); err != nil {
			return tool.Result{}, err
		}
		return tool.JSON(answer{Success: true, Message: fmt.Sprintf("Removed %q.", job.Name)})
	}
	return m.confirm(job, message, err)
}

func (m manager) confirm(job schedule.Job, message string, err error) (tool.Result, error) {
	if err != nil {
		return tool.Result{}, err
	}
	result, err := tool.JSON(answer{Success: true, Message: message, Job: m.summarise(job)})
	result.Footnote = m.jobs.Warning(job)
	return result, err
}

func (m manager) list(ctx context.Context, call tool.Call) (tool.Result, error) {
	jobs, err := m.jobs.List(ctx, call.Scope())
	if err != nil {
		return tool.Result{}, err
	}
	summaries, taint := []summary{}, ""
	for _, job := range jobs {
		runs, err := m.jobs.Runs(ctx, job.ID, 1)
		if err != nil {
			return tool.Result{}, err
		}
		listed := m.summarise(job)
		for _, run := range runs {
			listed.LastRun = job.When.Local(run.Due) + ": " + run.Outcome()
		}
		if summaries = append(summaries, listed); job.Unvetted {
			taint = unvettedTaint
		}
	}
	result, err := tool.JSON(answer{Success: true, Jobs: summaries})
	result.Taint = taint
	return result, err
}

func (m manager) history(ctx context.Context, job schedule.Job) (tool.Result, error) {
	runs, err := m.jobs.Runs(ctx, job.ID, 10)
	if err != nil {
		return tool.Result{}, err
	}
	lines := []string{}
	for _, run := range runs {
		lines = append(lines, job.When.Local(run.Due)+": "+run.Outcome())
	}
	return tool.JSON(answer{Success: true, Runs: lines})
}
