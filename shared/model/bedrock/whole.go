package bedrock

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// refusesToStream recognises the models that take tools only when they answer all at once, such as Llama 4 and the older Llama and Mistral.
func refusesToStream(err error) bool {
	refusal, ok := errors.AsType[*model.APIError](err)
	return ok && strings.EqualFold(refusal.Code, "ValidationException") && strings.Contains(refusal.Message, "streaming")
}

// whole makes the request without a stream.
func whole(ctx context.Context, client *bedrockruntime.Client, request model.Request) (model.Reply, error) {
	in := encode(request)
	out, err := client.Converse(ctx, &bedrockruntime.ConverseInput{
		ModelId: in.ModelId, System: in.System, Messages: in.Messages, ToolConfig: in.ToolConfig,
		InferenceConfig: in.InferenceConfig, AdditionalModelRequestFields: in.AdditionalModelRequestFields,
	})
	if err != nil {
		return model.Reply{}, neutralError(err)
	}
	a := &answer{request: request, blocks: map[int32]*partialBlock{}, stop: out.StopReason, usage: usageOf(out.Usage)}
	if message, ok := out.Output.(*types.ConverseOutputMemberMessage); ok {
		for i, block := range message.Value.Content {
			if err := a.addWhole(new(int32(i)), block); err != nil {
				return model.Reply{Usage: a.usage}, err
			}
		}
	}
	return a.reply(), nil
}

func (a *answer) addWhole(index *int32, block types.ContentBlock) (err error) {
	switch b := block.(type) {
	case *types.ContentBlockMemberText:
		a.extend(a.at(index, wire.Text), b.Value)
	case *types.ContentBlockMemberToolUse:
		call := a.at(index, wire.Call)
		call.call, call.streamed = model.Call{ID: aws.ToString(b.Value.ToolUseId), Name: aws.ToString(b.Value.Name)}, json.RawMessage("{}")
		if b.Value.Input != nil {
			call.streamed, err = b.Value.Input.MarshalSmithyDocument()
		}
	}
	return err
}
