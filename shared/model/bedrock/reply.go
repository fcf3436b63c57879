package bedrock

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

type answer struct {
	request model.Request
	blocks  map[int32]*partialBlock
	usage   model.Usage
	stop    types.StopReason
	size    int
}

type partialBlock struct {
	kind wire.Kind
	// streamed is the text, reasoning or arguments.
	streamed []byte
	call     model.Call
	thought  thought
}

func (a *answer) at(index *int32, kind wire.Kind) *partialBlock {
	i := aws.ToInt32(index)
	if a.blocks[i] == nil {
		a.blocks[i] = &partialBlock{}
		a.request.Progress("", wire.PartBytes)
	}
	a.blocks[i].kind = kind
	return a.blocks[i]
}

func (a *answer) add(event types.ConverseStreamOutput) {
	switch e := event.(type) {
	case *types.ConverseStreamOutputMemberContentBlockStart:
		if use, ok := e.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
			a.at(e.Value.ContentBlockIndex, wire.Call).call = model.Call{ID: aws.ToString(use.Value.ToolUseId), Name: aws.ToString(use.Value.Name)}
			a.request.Progress("", len(aws.ToString(use.Value.ToolUseId))+len(aws.ToString(use.Value.Name)))
		}
	case *types.ConverseStreamOutputMemberContentBlockDelta:
		a.addDelta(e.Value.ContentBlockIndex, e.Value.Delta)
	case *types.ConverseStreamOutputMemberMessageStop:
		a.stop = e.Value.StopReason
	case *types.ConverseStreamOutputMemberMetadata:
		a.usage = usageOf(e.Value.Usage)
	}
}

func usageOf(u *types.TokenUsage) model.Usage {
	if u == nil {
		return model.Usage{}
	}
	return model.Usage{
		Input: int(aws.ToInt32(u.InputTokens)), Output: int(aws.ToInt32(u.OutputTokens)),
		CacheRead: int(aws.ToInt32(u.CacheReadInputTokens)), CacheWrite: int(aws.ToInt32(u.CacheWriteInputTokens)),
	}
}

func (a *answer) addDelta(index *int32, delta types.ContentBlockDelta) {
	switch d := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		a.extend(a.at(index, wire.Text), d.Value)
	case *types.ContentBlockDeltaMemberToolUse:
		a.extend(a.at(index, wire.Call), aws.ToString(d.Value.Input))
	case *types.ContentBlockDeltaMemberReasoningContent:
		b := a.at(index, wire.Reasoning)
		switch r := d.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			a.extend(b, r.Value)
		case *types.ReasoningContentBlockDeltaMemberSignature:
			b.thought.Signature += r.Value
			a.request.Progress("", len(r.Value))
		case *types.ReasoningContentBlockDeltaMemberRedactedContent:
			b.thought.Redacted = append(b.thought.Redacted, r.Value...)
			a.request.Progress("", len(r.Value))
		}
	}
}

func (a *answer) extend(b *partialBlock, piece string) {
	b.streamed, a.size = append(b.streamed, piece...), a.size+len(piece)
	switch {
	case piece == "":
	case b.kind == wire.Text:
		a.request.Progress(piece, 0)
	default:
		a.request.Progress("", len(piece))
	}
}

func (a *answer) reply() model.Reply {
	var parts []wire.Part
	for _, index := range slices.Sorted(maps.Keys(a.blocks)) {
		switch b := a.blocks[index]; {
		case b.kind == wire.Text:
			parts = append(parts, wire.Part{Kind: wire.Text, Text: string(b.streamed)})
		case b.kind == wire.Call:
			b.call.Arguments = string(b.streamed)
			parts = append(parts, wire.Part{Kind: wire.Call, Call: b.call})
		case b.thought.Signature != "" || b.thought.Redacted != nil:
			b.thought.Text = string(b.streamed)
			parts = append(parts, wire.Part{Kind: wire.Reasoning, Opaque: wire.JSON(b.thought)})
		}
	}
	reply := model.Reply{Message: wire.Assemble(parts), Usage: a.usage}
	switch a.stop {
	case types.StopReasonMaxTokens, types.StopReasonModelContextWindowExceeded:
		reply.Stop = model.OutOfTokens
	case types.StopReasonContentFiltered, types.StopReasonGuardrailIntervened:
		reply.Stop = model.Filtered
	default:
	}
	return reply
}
