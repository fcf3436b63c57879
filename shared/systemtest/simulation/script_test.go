package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"talaria/shared/channel"
	"talaria/shared/engine/command"
	"talaria/shared/engine/deliver"
	"talaria/shared/engine/turn"
	"talaria/shared/model"
	"talaria/shared/model/llm"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
	"talaria/shared/tool"
)

// A message is "STORY ID". Its story is the batches of tools that the model calls before it answers.
var stories = map[string][][]string{
	"plain":    {},
	"tools":    {{"read", "read"}, {"effect", "read", "effect"}, {"huge"}},
	"long":     slices.Repeat([][]string{{"effect"}}, 12),
	"approval": {{"guarded"}, {"effect"}},
	"delegate": {{"spawn"}},
	"child":    {{"effect"}},
	"busy":     {{"effect"}},
	"poison":   {{"effect"}, {"poison"}},
}

// bareEngine is the engine and the outbox alone, with a scripted model and tools.
type bareEngine struct{}

func (bareEngine) work(ctx context.Context, w *worker, bell store.Doorbell) error {
	return w.engine().Work(ctx, bell.Conversation)
}

func (bareEngine) attend(ctx context.Context, w *worker, bell store.Doorbell) error {
	return w.engine().Attend(ctx, bell.Conversation)
}

func (bareEngine) event(_ context.Context, _ *worker, event store.Event) error {
	return fmt.Errorf("the engine alone published %s", event.Type)
}

func (bareEngine) press(message channel.Outgoing) string {
	if len(message.Buttons) == 0 {
		return ""
	}
	return message.Buttons[0].Command
}

func (bareEngine) check(w *world) { w.checkEffects() }

func (w *worker) engine() *turn.Engine {
	conversations, keep := w.conversations(), func(text string) string { return text }
	return &turn.Engine{
		Conversations: conversations, Models: w, Tools: tool.NewRegistry(nil, w.tools()...), Log: quiet, Redact: keep, MaxCalls: 90, Busy: turn.Queue, Detail: turn.EveryCall,
		Prompt:   func(context.Context, conversation.Scene) ([]string, error) { return []string{"system"}, nil },
		Commands: command.NewSet(command.Steering()),
		Courier: &deliver.Outbox{
			Conversations: conversations, Log: quiet, Redact: keep, Streaming: true,
			Senders: func(string) (channel.Sender, error) { return w, nil },
		},
	}
}

func (w *worker) Describe(string) (llm.Description, error) {
	return llm.Description{Name: "scripted", Window: 1_000_000}, nil
}

func (w *worker) Complete(_ context.Context, request llm.Request) (response llm.Response, err error) {
	opening := 0
	for i, message := range request.Messages {
		if message.Role == model.User {
			opening = i
		}
	}
	text := request.Messages[opening].Text
	story, _, _ := strings.Cut(text, " ")
	step := 0
	for _, message := range request.Messages[opening:] {
		if message.Role == model.Assistant {
			step++
		}
	}
	err = w.io("model", func(fault) error {
		w.count(w.modelCalls, text)
		w.checkPairs(request.Messages)
		time.Sleep(1500 * time.Millisecond)
		if story == "busy" && step == 1 && w.count(w.modelCalls, "refused "+text) == 1 {
			return &llm.WaitError{Until: time.Now().Add(10 * time.Minute), Reason: "The model is busy."}
		}
		return nil
	})
	response.Message = model.Message{Role: model.Assistant}
	if step >= len(stories[story]) {
		response.Message.Text = "This is the answer to " + text + ", in several pieces."
		return response, err
	}
	for i, name := range stories[story][step] {
		// Providers reuse ids, so nothing may depend on them.
		response.Message.Calls = append(response.Message.Calls, model.Call{ID: "fn:0", Name: name, Arguments: fmt.Sprintf(`{"what":"%s/%d/%d"}`, text, step, i)})
	}
	return response, err
}

type what struct {
	What string `json:"what"`
}

func (w *worker) tools() []tool.Tool {
	effect := func(_ context.Context, call tool.Call, in what) (tool.Result, error) {
		return tool.Result{Text: "done " + in.What}, w.io("tool", func(fault) error {
			w.count(w.effects, in.What)
			return nil
		})
	}
	read := func(text string) func(context.Context, tool.Call, what) (tool.Result, error) {
		return func(context.Context, tool.Call, what) (tool.Result, error) {
			return tool.Result{Text: text}, w.io("tool", func(fault) error { return nil })
		}
	}
	return []tool.Tool{
		tool.New(tool.Tool{Name: "effect", Timeout: 10 * time.Minute}, effect),
		tool.New(tool.Tool{Name: "read", Repeatable: true, Parallel: true}, read("read")),
		tool.New(tool.Tool{Name: "huge", Repeatable: true}, read(w.huge)),
		tool.New(tool.Tool{Name: "poison", Repeatable: true}, func(context.Context, tool.Call, what) (tool.Result, error) { return tool.Result{}, w.die() }),
		tool.New(tool.Tool{Name: "guarded", Ask: func(context.Context, tool.Call) (*conversation.Question, error) {
			return &conversation.Question{Text: "May I?", Choices: []conversation.Choice{{ID: "yes", Label: "Yes"}}}, nil
		}}, func(ctx context.Context, call tool.Call, in what) (tool.Result, error) {
			if call.Answer == nil {
				w.violate("%s ran without approval", in.What)
			}
			return effect(ctx, call, in)
		}),
		tool.New(tool.Tool{Name: "spawn", Repeatable: true}, func(_ context.Context, _ tool.Call, in what) (tool.Result, error) {
			return tool.Result{Children: []tool.Child{{Prompt: "child a-" + in.What}, {Prompt: "child b-" + in.What}}}, nil
		}),
	}
}

func (w *worker) Traits() channel.Traits { return w.traits }

func (w *worker) Split(text string) []channel.Piece {
	var pieces []channel.Piece
	for piece := range slices.Chunk([]rune(text), w.pieceRunes) {
		pieces = append(pieces, channel.Piece{Plain: string(piece)})
	}
	return pieces
}

func (w *worker) Send(_ context.Context, message channel.Outgoing) (id string, err error) {
	err = w.io("send", func(f fault) error {
		if f == lose {
			return &channel.RateLimitError{Wait: 15 * time.Minute}
		}
		id = w.show(message)
		return nil
	})
	return id, err
}
