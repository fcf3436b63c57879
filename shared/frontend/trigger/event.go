package trigger

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"talaria/shared/base/clip"
	"talaria/shared/config"
	"talaria/shared/state/schedule"
	"talaria/shared/store"
)

const (
	maxValueBytes   = 4000
	maxPayloadBytes = 20_000
	maxTextBytes    = 60_000
	defaultTemplate = "Tell me briefly what this {__event__} event means:\n{__raw__}"
)

var placeholder = regexp.MustCompile(`\{[\w.-]+\}`)

// Event is something that happened outside.
type Event struct {
	// ID is the same each time the event is delivered.
	ID, Type string
	Payload  schedule.JSON
}

// start begins a route's run if admit allows, and reports whether the event passed the filter. After an error, offer it again.
func start(ctx context.Context, jobs *schedule.Store, name string, event Event, admit func(route schedule.Job) error) (bool, error) {
	route, err := Find(ctx, jobs, name)
	if err != nil || !event.passes(route.Filter) {
		return false, err
	}
	if err := admit(route); err != nil {
		return true, err
	}
	return true, jobs.Trigger(ctx, route, event.ID, event.render(cmp.Or(route.Prompt, defaultTemplate)))
}

// FromRule starts a run for an event that an EventBridge rule sent. IAM has vouched for the sender.
func FromRule(ctx context.Context, st store.Store, agent, name string, payload schedule.JSON) error {
	agent = cmp.Or(agent, config.MainAgent)
	if err := config.CheckAgentName(agent); err != nil {
		return err
	}
	if len(payload) == 0 {
		return errors.New(`the rule's input has no "event"; give it <aws.events.event.json>`)
	}
	event := Event{Payload: payload}
	event.ID, event.Type = cmp.Or(event.value("id"), string(payload)), event.value("detail-type")
	_, err := start(ctx, schedule.Starter(agent, st), name, event, func(schedule.Job) error { return nil })
	return err
}

func (e Event) values(path string) (texts []string) {
	for _, value := range e.Payload.At(path) {
		texts = append(texts, value.String())
	}
	return texts
}

func (e Event) value(path string) string { return strings.Join(e.values(path), ", ") }

func (e Event) passes(filter schedule.Filter) bool {
	named := func(name string) bool {
		name = strings.TrimSpace(name)
		return name == "*" || strings.EqualFold(name, e.Type) || strings.EqualFold(name, e.Type+"."+e.value("action"))
	}
	// GitHub pings each new hook, and that is not worth a model call.
	if !slices.ContainsFunc(filter.Events, named) && (len(filter.Events) > 0 || e.Type == "ping") {
		return false
	}
	for path, want := range filter.Match {
		if !slices.Contains(e.values(path), want) {
			return false
		}
	}
	return true
}

// render fills in a template in one pass, so that braces in a value stay text.
func (e Event) render(template string) string {
	return clip.Bytes(placeholder.ReplaceAllStringFunc(template, func(field string) string {
		switch path := strings.Trim(field, "{}"); path {
		case "__raw__":
			return clip.Bytes(e.Payload.String(), maxPayloadBytes)
		case "__event__":
			return clip.Bytes(cmp.Or(e.Type, "webhook"), 100)
		default:
			return clip.Bytes(cmp.Or(e.value(path), "(none)"), maxValueBytes)
		}
	}), maxTextBytes)
}
