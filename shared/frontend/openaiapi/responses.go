package openaiapi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"talaria/shared/channel/client"
	"talaria/shared/model"
)

// conversationName is a string, or an object with an id.
type conversationName struct{ ID string }

func (n *conversationName) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &n.ID) == nil {
		return nil
	}
	return json.Unmarshal(data, (*struct{ ID string })(n))
}

func (x *exchange) respond(ctx context.Context) error {
	var body struct {
		Input        messages         `json:"input"`
		Instructions string           `json:"instructions"`
		Previous     string           `json:"previous_response_id"`
		Conversation conversationName `json:"conversation"`
		Stream       bool             `json:"stream"`
		Background   bool             `json:"background"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	request, err := x.request(body.Instructions, body.Input)
	if err != nil {
		return err
	}
	request.Label = body.Conversation.ID
	if err := x.continueFrom(ctx, body.Previous, &request); err != nil {
		return err
	}
	run, err := x.start(ctx, request, true)
	if err != nil {
		return err
	}
	if body.Stream {
		return x.streamResponse(ctx, run)
	}
	state := client.State{Status: client.Queued}
	if !body.Background {
		if state, err = x.follow(ctx, run, nil); err == nil {
			err = unanswered(state)
		}
	}
	if err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, x.response(run, state))
}

// continueFrom goes on with an earlier response's session. If that has moved on, it copies the context
// as it was then, so that any number of requests can branch from it.
func (x *exchange) continueFrom(ctx context.Context, id string, request *client.Request) error {
	if id == "" {
		return x.continueHistory(ctx, request)
	}
	x.spoken = nil // The client holds only the end of the history.
	if request.Label != "" {
		return invalid("give previous_response_id or a conversation, and not both")
	}
	previous, err := x.find(ctx, id)
	if err != nil {
		return err
	}
	state, err := x.client.State(ctx, previous)
	if err != nil {
		return err
	}
	if !state.Status.Final() {
		return refuse(http.StatusConflict, stillRunning, "the previous response is not finished yet")
	}
	// A named conversation is not added to in passing.
	if len(request.History) == 0 && previous.Unnamed {
		if continued, err := x.client.Continue(ctx, client.PlaceAfter(previous, state), request); continued || err != nil {
			return err
		}
	}
	earlier, err := x.Conversations.ReadContext(ctx, state.Session)
	if err != nil {
		return err
	}
	request.History = slices.Concat(earlier.Entries, request.History)
	if len(request.History) > 0 && state.Session.Taint != "" {
		request.History[0].Taint = state.Session.Taint
	}
	return nil
}

func textPart(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}, "logprobs": []object{}}
}

func outputItem(run client.Run, status string, parts ...object) object {
	return object{"id": "msg_" + run.ID, "type": "message", "role": "assistant", "status": status, "content": append([]object{}, parts...)}
}

func responseUsage(usage model.Usage) object {
	return object{
		"input_tokens": usage.Prompt(), "output_tokens": usage.Output, "total_tokens": usage.Prompt() + usage.Output,
		"input_tokens_details":  object{"cached_tokens": usage.CacheRead, "cache_write_tokens": usage.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": 0},
	}
}

func (x *exchange) response(run client.Run, state client.State) object {
	response := object{
		"id": "resp_" + run.ID, "object": "response", "created_at": run.Created.Unix(), "model": x.modelName(), "status": state.Status,
		"output": []object{}, "error": nil, "tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true,
	}
	switch state.Status {
	case client.Completed:
		response["output"] = []object{outputItem(run, "completed", textPart(state.Output))}
	case client.Failed:
		response["error"] = object{"code": "server_error", "message": state.Output}
	case client.Running, client.Waiting:
		response["status"] = "in_progress"
	}
	if state.Status.Final() {
		response["usage"] = responseUsage(state.Usage)
	}
	return response
}

func (x *exchange) streamResponse(ctx context.Context, run client.Run) error {
	x.beginStream()
	var sequence int
	var failed error
	send := func(kind string, fields object) {
		fields["type"], fields["sequence_number"] = "response."+kind, sequence
		if sequence++; failed == nil {
			failed = x.stream.send("response."+kind, fields)
		}
	}
	inPart := func(kind string, fields object) {
		maps.Copy(fields, object{"item_id": "msg_" + run.ID, "output_index": 0, "content_index": 0})
		send(kind, fields)
	}
	for _, kind := range []string{"created", "in_progress"} {
		send(kind, object{"response": x.response(run, client.State{Status: client.Running})})
	}
	send("output_item.added", object{"output_index": 0, "item": outputItem(run, "in_progress")})
	inPart("content_part.added", object{"part": textPart("")})
	text := ""
	state, err := x.follow(ctx, run, func(event client.Event) error {
		if text += event.Text; event.Text != "" {
			inPart("output_text.delta", object{"delta": event.Text, "logprobs": []object{}})
		}
		return failed
	})
	if err != nil {
		return err
	}
	if state.Status != client.Completed {
		send("failed", object{"response": x.response(run, state)})
		return failed
	}
	state.Output = text
	inPart("output_text.done", object{"text": text, "logprobs": []object{}})
	inPart("content_part.done", object{"part": textPart(text)})
	send("output_item.done", object{"output_index": 0, "item": outputItem(run, "completed", textPart(text))})
	send("completed", object{"response": x.response(run, state)})
	return failed
}

func (x *exchange) showResponse(ctx context.Context) error {
	run, state, err := x.named(ctx)
	if err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, x.response(run, state))
}

func (x *exchange) cancelResponse(ctx context.Context) error {
	run, _, err := x.named(ctx)
	if err != nil {
		return err
	}
	if err := x.client.Stop(ctx, run); err != nil {
		return err
	}
	state, err := x.follow(ctx, run, nil)
	if err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, x.response(run, state))
}

func (x *exchange) deleteResponse(ctx context.Context) error {
	run, state, err := x.named(ctx)
	if err != nil {
		return err
	}
	if !state.Status.Final() {
		err = x.client.Stop(ctx, run)
	}
	if err := errors.Join(err, x.client.Forget(ctx, run)); err != nil {
		return err
	}
	return writeJSON(x.w, http.StatusOK, object{"id": "resp_" + run.ID, "object": "response", "deleted": true})
}
