package turn

import (
	"context"
	"fmt"
	"slices"

	"talaria/shared/base/messaging"
	"talaria/shared/state/conversation"
)

// Admission reads what it takes to judge a conversation's inputs. The first
// reading of a slice goes along with loading the conversation, and so costs no time.
type Admission func(ctx context.Context, conversation string) (Judge, error)

// Judge says whether an input may be taken.
type Judge func(context.Context, conversation.Input) (Verdict, error)

// Verdict admits an input if it is zero.
type Verdict struct {
	// Refusal is the reply. If Silent, nothing is sent.
	Refusal string
	Silent  bool
	// Drop leaves no trace of the input. Otherwise a refused message has a turn that ends at once, for those who wait for its end.
	Drop bool
}

// Refused reports whether the input is kept out.
func (v Verdict) Refused() bool { return v != Verdict{} }

// admit judges an input, and deals with it if it is to be dropped.
func (r *run) admit(ctx context.Context, input conversation.Input) (verdict Verdict, err error) {
	if r.Admit == nil || !slices.Contains([]conversation.InputKind{conversation.Chat, conversation.Command, conversation.Note}, input.Kind) {
		return verdict, nil
	}
	// What was read before a step may be out of date after it.
	if r.judge == nil || r.judged != r.steps {
		if r.judge, err = r.Admit(ctx, r.ID); err != nil {
			return verdict, fmt.Errorf("admit a message: %w", err)
		}
		r.judged = r.steps
	}
	if verdict, err = r.judge(ctx, input); err == nil && verdict.Drop {
		r.Consume(input.ID)
		if !verdict.Silent {
			r.Say(conversation.Reply{To: input.From, Kind: messaging.Failure, Text: verdict.Refusal, Input: input.ID})
		}
	}
	return verdict, err
}

// refuse ends the turn of a message that was not admitted, before anything has run.
func (r *run) refuse(ctx context.Context, input conversation.Input, verdict Verdict) error {
	r.start(input)
	r.Turn.Claimed, r.refused = []string{input.ID}, true
	if verdict.Silent {
		return r.finish(ctx, Skipped, "")
	}
	return r.finish(ctx, Failed, verdict.Refusal)
}
