package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/base/clip"
	"talaria/shared/model"
	"talaria/shared/state/conversation"
)

const shownBytes = 20_000

type turnView struct {
	Time   time.Time
	Asked  string
	Millis int64
	Usage  model.Usage
	Steps  []step
}

// step is a model call, a tool call or a note.
type step struct {
	Kind, Name, Text, Arguments, Taint string
	Failed                             bool
	// Offset is when it began, from the start of its turn.
	Offset, Millis int64
	Usage          model.Usage
}

func (v *visit) timeline(ctx context.Context) error {
	session, err := v.Conversations.Session(ctx, v.scope(), clip.Prefix(v.r.PathValue("id"), 200))
	if err != nil {
		return err
	}
	entries, err := v.Conversations.Transcript(ctx, session)
	if err != nil {
		return err
	}
	return v.page("timeline", cmp.Or(session.Title, session.ID),
		details(g.Text(withUsage(session.ID, session.Usage)), taintWarning(session.Taint)),
		g.Map(turnsOf(entries), v.turnCard),
	)
}

func (v *visit) turnCard(turn turnView) g.Node {
	return h.Section(h.Class("card"),
		h.P(h.Class("text asked"), g.Text(turn.Asked)),
		details(g.Text(withUsage(v.when(turn.Time)+" · "+describeSpan(turn.Millis), turn.Usage))),
		h.Ol(h.Class("steps"), g.Map(turn.Steps, func(s step) g.Node { return v.stepItem(s, turn.Millis) })),
	)
}

func (v *visit) stepItem(s step, turnMillis int64) g.Node {
	number := func(millis int64) string { return strconv.FormatInt(millis, 10) }
	return h.Li(h.Class(s.Kind),
		h.Div(h.Class("row"),
			h.Strong(g.Text(s.Name)),
			g.If(s.Failed, warning("failed")),
			g.If(s.Taint != "", warning(s.Taint)),
			aside(withUsage(describeSpan(s.Millis), s.Usage)),
		),
		g.If(turnMillis > 0, track(number(turnMillis), g.Attr("x", number(s.Offset)), h.Width(number(s.Millis)))),
		v.stepText(s),
	)
}

func (v *visit) stepText(s step) g.Node {
	if s.Kind == "model" {
		return v.markdown(s.Text)
	}
	return h.Details(
		h.Summary(code(cmp.Or(s.Arguments, "Text"))),
		g.If(s.Arguments != "", h.Pre(g.Text(s.Arguments))),
		h.Pre(g.Text(s.Text)),
	)
}

func turnsOf(entries []conversation.Entry) (turns []turnView) {
	var open []model.Call
	for _, entry := range entries {
		message := entry.Message
		opens := entry.Opens || message.Role == model.User && entry.Turn == ""
		if opens || len(turns) == 0 {
			turns = append(turns, turnView{Time: entry.Time})
		}
		turn := &turns[len(turns)-1]
		if opens {
			turn.Asked = clip.Bytes(message.Text, shownBytes)
			continue
		}
		s := step{Kind: "note", Name: "Note", Text: clip.Bytes(message.Text, shownBytes), Taint: entry.Taint, Failed: message.Failed, Millis: entry.Millis, Usage: entry.Usage}
		switch message.Role {
		case model.Assistant:
			s.Kind, s.Name, open = "model", cmp.Or(entry.Model, "Assistant"), slices.Clone(message.Calls)
		case model.Tool:
			s.Kind, s.Name = "tool", entry.Tool
			if i := slices.IndexFunc(open, func(call model.Call) bool { return call.ID == message.CallID }); i >= 0 {
				s.Name, s.Arguments = cmp.Or(s.Name, open[i].Name), clip.Bytes(open[i].Arguments, shownBytes)
				open = slices.Delete(open, i, i+1)
			}
		}
		turn.Millis = max(turn.Millis, s.Millis, entry.Time.Sub(turn.Time).Milliseconds())
		s.Offset = turn.Millis - s.Millis
		turn.Usage, turn.Steps = turn.Usage.Plus(s.Usage), append(turn.Steps, s)
	}
	return turns
}
