// Package schedule owns jobs: their times, their runs and where their results go.
//
// A job's record carries its next time in the due index, so a timer may be lost
// or doubled. One commit, conditional on the job's version, advances that time
// and creates the run, which makes one run for each job and instant.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"talaria/shared/state/conversation"
)

const (
	maxPromptBytes = 20_000
	maxNameBytes   = 200
	maxListed      = 20
)

// State says whether a job will run.
type State string

// The states.
const (
	Scheduled State = "scheduled"
	Paused    State = "paused"
	Completed State = "completed"
)

// Job is something to do at set times, or on an event.
type Job struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Prompt string `json:"prompt"`
	// NoAgent sends the prompt, or what a watch found, with no model call.
	NoAgent  bool     `json:"no_agent,omitempty"`
	Watch    Watch    `json:"watch,omitzero"`
	Skills   []string `json:"skills,omitempty"`
	Toolsets []string `json:"enabled_toolsets,omitempty"`
	Model    string   `json:"model,omitempty"`

	When When `json:"schedule"`
	// Filter chooses the events of a route.
	Filter Filter `json:"filter,omitzero"`
	// Repeat, unless zero, is the number of scheduled runs. Done counts them.
	Repeat       int       `json:"repeat,omitempty"`
	Done         int       `json:"completed,omitempty"`
	State        State     `json:"state"`
	PausedReason string    `json:"paused_reason,omitempty"`
	Next         time.Time `json:"next_run_at,omitzero"`
	Failures     int       `json:"failure_streak,omitempty"`
	// Latest is the id of the last scheduled run that was started.
	Latest string `json:"latest_run,omitempty"`

	// Deliver is empty if results are only kept. Origin is the chat that made the job, if one did.
	Deliver []Target `json:"deliver"`
	Origin  Target   `json:"origin,omitzero"`

	Scope   string              `json:"scope"`
	Creator conversation.Sender `json:"creator"`
	Created time.Time           `json:"created_at"`
	// Turn is the input that led to the job. Taint is any outside content that its session had read, unless the person vouched for the job.
	Turn  string `json:"turn,omitempty"`
	Taint string `json:"taint,omitempty"`
	// Unvetted means that the very turn that read that content wrote the job, and nobody was asked. Only then does its text taint a reader.
	Unvetted bool `json:"unvetted,omitempty"`

	version int64
}

// Watch is a source whose changes a job reports.
type Watch struct {
	URL string `json:"url,omitempty"`
	// Secret names the variable that is sent to URL as a bearer token.
	Secret string `json:"secret,omitempty"`
	// Script is a shell command for the sandbox.
	Script string `json:"script,omitempty"`
	// Fields are dotted paths in JSON output. Changes elsewhere are ignored.
	Fields []string `json:"fields,omitempty"`
}

// Filter passes an event that has one of the Events, if any are named, and every value in Match.
type Filter struct {
	Events []string          `json:"events,omitempty"`
	Match  map[string]string `json:"match,omitempty"`
}

// Watches reports whether the job has a source.
func (j Job) Watches() bool { return j.Watch.URL != "" || j.Watch.Script != "" }

// Reminder reports whether the job only sends its prompt.
func (j Job) Reminder() bool { return j.NoAgent && !j.Watches() }

func (j Job) byMember() bool { return j.Creator.Role != conversation.Owner && j.Creator.Account != "" }

// Upcoming lists up to count of the job's next runs.
func (j Job) Upcoming(count int) []time.Time {
	if j.Next.IsZero() {
		return nil
	}
	if j.Repeat > 0 {
		count = min(count, j.Repeat-j.Done)
	}
	return append([]time.Time{j.Next}, j.When.Upcoming(j.Next, count-1)...)
}

// Timing says in a sentence or two whether the job repeats, and when it runs next.
func (j Job) Timing() string {
	var times []string
	for _, at := range j.Upcoming(3) {
		times = append(times, j.When.Local(at))
	}
	next := strings.Join(times, "; ") + " (" + j.When.Zone + ")."
	switch {
	case j.State == Paused && j.PausedReason != "":
		return "Paused: " + j.PausedReason + "."
	case j.State == Paused:
		return "Paused."
	case j.State == Completed:
		return "Completed: no runs are left."
	case j.When.Kind == Once || j.Repeat == 1:
		return "Runs once and does not repeat: " + next
	case j.Repeat > 0:
		return fmt.Sprintf("Repeats, %d times in all. Next: %s", j.Repeat, next)
	default:
		return "Repeats until removed. Next: " + next
	}
}

// Destination names where results go.
func (j Job) Destination() string {
	var names []string
	for _, target := range j.Deliver {
		names = append(names, target.String())
	}
	return cmp.Or(strings.Join(names, ", "), "local")
}

// plan sets the next time from now. Times that went by meanwhile are not made up.
func (j *Job) plan(now time.Time) {
	j.State, j.PausedReason, j.Next = Scheduled, "", j.When.Next(now)
	if j.When.Kind == Once && j.Done == 0 {
		j.Next = j.When.At // A one-off that was paused over its time still arrives, marked late.
	}
	if j.When.Kind != OnEvent && (j.Next.IsZero() || j.Repeat > 0 && j.Done >= j.Repeat) {
		j.State, j.Next = Completed, time.Time{}
	}
}

func (j Job) validate() error {
	switch {
	case j.Prompt == "" && len(j.Skills) == 0 && !j.Watches() && j.When.Kind != OnEvent, j.Prompt == "" && j.Reminder():
		return errors.New("a job needs a prompt that says what to do or send")
	case len(j.Prompt) > maxPromptBytes || len(j.Watch.Script) > maxPromptBytes:
		return fmt.Errorf("a job's prompt and script may each have %d bytes; put long instructions in a skill", maxPromptBytes)
	case !conversation.FitsInline(j.Prompt + strings.Repeat(" ", maxNameBytes)): // A late run adds a line.
		return errors.New("a job's prompt has too many symbols or control characters to be stored; put such text in a file")
	case len(j.Name) > maxNameBytes || len(j.Model) > maxNameBytes:
		return fmt.Errorf("the names of a job and its model may each have %d bytes", maxNameBytes)
	case max(len(j.Skills), len(j.Toolsets), len(j.Watch.Fields), len(j.Deliver)) > maxListed:
		return fmt.Errorf("a job may have %d each of skills, toolsets, fields and targets", maxListed)
	case j.Repeat < 0:
		return errors.New("the repeat count cannot be negative; 0 means for ever")
	case j.Repeat > 1 && j.When.Kind == Once:
		return fmt.Errorf("%q is one time, so it cannot run %d times; use a schedule such as \"every 2h\"", j.When.Display, j.Repeat)
	}
	return j.Watch.validate()
}

func (w Watch) validate() error {
	address, err := url.Parse(w.URL)
	switch {
	case w.URL != "" && w.Script != "":
		return errors.New("a job watches a URL or a script, not both")
	case w.URL == "" && w.Secret != "":
		return errors.New("a secret needs a URL to watch")
	case w.URL == "" && w.Script == "" && len(w.Fields) > 0:
		return errors.New("fields need a URL or a script to watch")
	case w.URL == "":
		return nil
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || len(w.URL) > 2048:
		return errors.New("the URL to watch must start with http:// or https://, and may have 2048 bytes")
	case address.User != nil:
		return errors.New("the URL to watch must hold no password; name a secret instead")
	}
	return nil
}
