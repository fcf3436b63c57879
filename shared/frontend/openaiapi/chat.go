package openaiapi

import (
	"context"
	"net/http"

	"talaria/shared/channel/client"
	"talaria/shared/model"
)

func (x *exchange) complete(ctx context.Context) error {
	var body struct {
		Messages      []message `json:"messages"`
		N             int       `json:"n"`
		Stream        bool      `json:"stream"`
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if err := x.decode(&body); err != nil {
		return err
	}
	if body.N > 1 {
		return invalid("n must be 1, since a turn can act on the world")
	}
	request, err := x.request("", body.Messages)
	if err != nil {
		return err
	}
	request.Label = x.r.Header.Get(sessionHeader)
	if err := x.continueHistory(ctx, &request); err != nil {
		return err
	}
	run, err := x.start(ctx, request, true)
	if err != nil {
		return err
	}
	if body.Stream {
		return x.streamCompletion(ctx, run, body.StreamOptions.IncludeUsage)
	}
	state, err := x.follow(ctx, run, nil)
	if err != nil {
		return err
	}
	if err := unanswered(state); err != nil {
		return err
	}
	completion := x.completion(run, "chat.completion", object{
		"index": 0, "finish_reason": "stop", "logprobs": nil, "message": object{"role": "assistant", "content": state.Output, "refusal": nil},
	})
	completion["usage"] = chatUsage(state.Usage)
	return writeJSON(x.w, http.StatusOK, completion)
}

func (x *exchange) completion(run client.Run, kind string, choices ...object) object {
	return object{"id": "chatcmpl-" + run.ID, "object": kind, "created": run.Created.Unix(), "model": x.modelName(), "choices": append([]object{}, choices...)}
}

func chatUsage(usage model.Usage) object {
	return object{
		"prompt_tokens": usage.Prompt(), "completion_tokens": usage.Output, "total_tokens": usage.Prompt() + usage.Output,
		"prompt_tokens_details": object{"cached_tokens": usage.CacheRead},
	}
}

func (x *exchange) streamCompletion(ctx context.Context, run client.Run, withUsage bool) error {
	const kind = "chat.completion.chunk"
	x.beginStream()
	send := func(delta object, finish *string) error {
		return x.stream.send("", x.completion(run, kind, object{"index": 0, "delta": delta, "finish_reason": finish}))
	}
	if err := send(object{"role": "assistant", "content": ""}, nil); err != nil {
		return err
	}
	state, err := x.follow(ctx, run, func(event client.Event) error {
		if event.Text == "" {
			return nil
		}
		return send(object{"content": event.Text}, nil)
	})
	if err != nil {
		return err
	}
	if err := unanswered(state); err != nil {
		return err
	}
	if err := send(object{}, new("stop")); err != nil {
		return err
	}
	if withUsage {
		last := x.completion(run, kind)
		last["usage"] = chatUsage(state.Usage)
		if err := x.stream.send("", last); err != nil {
			return err
		}
	}
	return x.stream.write("data: [DONE]")
}
