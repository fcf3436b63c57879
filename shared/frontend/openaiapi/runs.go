package openaiapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"talaria/shared/channel/client"
)

func (x *exchange) startRun(ctx context.Context) error {
	var body struct {
		Input        messages  `json:"input"`
		History      []message `json:"conversation_history"`
		Instructions string    `json:"instructions"`
		Session      string    `json:"session_id"`
		Previous     string    `json:"previous_response_id"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	if len(body.Input) == 0 {
		return invalid("a run needs an input")
	}
	request, err := x.request(body.Instructions, append(body.History, body.Input...))
	if err != nil {
		return err
	}
	request.Label = body.Session
	if err := x.continueFrom(ctx, body.Previous, &request); err != nil {
		return err
	}
	run, err := x.start(ctx, request, false)
	if err != nil {
		return err
	}
	state, err := x.client.State(ctx, run)
	if err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusAccepted, describeRun(run, state))
}

func describeRun(run client.Run, state client.State) object {
	view := object{
		"id": runPrefix + run.ID, "run_id": runPrefix + run.ID, "object": "run", "status": state.Status,
		"session_id": run.Label, "created_at": run.Created.Unix(),
	}
	switch state.Status {
	case client.Completed:
		view["output"] = state.Output
	case client.Failed:
		view["error"] = state.Output
	case client.Waiting:
		view["approval"] = state.Question
	}
	if state.Status.Final() {
		view["usage"] = responseUsage(state.Usage)
	}
	return view
}

func (x *exchange) showRun(ctx context.Context) error {
	run, state, err := x.named(ctx)
	if err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, describeRun(run, state))
}

// runEvents tells a run from its start, so a client that comes back has missed nothing.
func (x *exchange) runEvents(ctx context.Context) error {
	run, err := x.find(ctx, x.r.PathValue("id"))
	if err != nil {
		return err
	}
	x.beginStream()
	send := func(kind string, fields object) error {
		fields["event"], fields["run_id"] = kind, runPrefix+run.ID
		return x.stream.send("", fields)
	}
	state, err := x.follow(ctx, run, func(event client.Event) error {
		switch {
		case event.Call != nil:
			return send("tool.started", object{"tool": event.Call.Name, "arguments": event.Call.Arguments})
		case event.Result != nil:
			return send("tool.completed", object{"tool": event.Tool, "error": event.Result.Failed})
		case event.Question != nil:
			return send("approval.request", object{"approval": event.Question})
		default:
			return send("message.delta", object{"delta": event.Text})
		}
	})
	if problem, ok := errors.AsType[*refusal](err); ok && problem.code == stillRunning {
		return send("stream.timeout", describeRun(run, state))
	}
	if err != nil {
		return err
	}
	return send("run."+string(state.Status), describeRun(run, state))
}

func (x *exchange) stopRun(ctx context.Context) error {
	run, state, err := x.named(ctx)
	if err != nil {
		return err
	}
	view := describeRun(run, state)
	if !state.Status.Final() {
		if err := x.client.Stop(ctx, run); err != nil {
			return err
		}
		view = describeRun(run, client.State{Status: "stopping"})
	}
	return writeJSON(x.w, http.StatusOK, view)
}

func (x *exchange) approveRun(ctx context.Context) error {
	run, state, err := x.named(ctx)
	if err != nil {
		return err
	}
	var body struct {
		Choice string `json:"choice"`
		Answer string `json:"answer"`
		ID     string `json:"id"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	if state.Question == nil || body.ID != "" && body.ID != state.Question.ID {
		return refuse(http.StatusConflict, "approval_not_pending", "the run is not waiting for that answer; it is %s", state.Status)
	}
	if err := x.client.Answer(ctx, run, *state.Question, cmp.Or(body.Choice, body.Answer)); err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, describeRun(run, client.State{Status: client.Running}))
}
