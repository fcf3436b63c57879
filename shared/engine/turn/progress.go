package turn

import (
	"cmp"
	"context"

	"talaria/shared/tool"
)

// Detail says how much a turn shows of its tool calls.
type Detail string

// The levels, in the order in which /verbose goes through them.
const (
	NoCalls Detail = "off"
	// NewCalls leaves out a call of the same tool as the one before.
	NewCalls  Detail = "new"
	EveryCall Detail = "all"
	// WholeCalls shows the arguments too.
	WholeCalls Detail = "verbose"
)

// DetailChoice is the key of a conversation's Detail among its choices.
const DetailChoice = "verbose"

func (r *run) detail() Detail { return cmp.Or(Detail(r.Choices[DetailChoice]), r.Detail) }

// Detail is the one in force.
func (c *Control) Detail() Detail { return c.r.detail() }

func (r *run) announce(ctx context.Context, group []planned) {
	progress, detail := r.show(ctx), r.detail()
	for _, p := range group {
		if p.refusal != "" || detail == NoCalls || detail == NewCalls && p.Name == r.announced {
			continue
		}
		r.announced = p.Name
		progress.Tool(r.Redact(tool.Activity(p.Name, r.Redact(p.Arguments), detail == WholeCalls)))
	}
}
