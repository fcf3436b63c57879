package bedrock

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"talaria/shared/model"
	"talaria/shared/model/wire"
)

// thought is a reasoning block as it is kept for replay.
type thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  []byte `json:"redacted,omitempty"`
}

func encode(r model.Request) *bedrockruntime.ConverseStreamInput {
	input := &bedrockruntime.ConverseStreamInput{ModelId: &r.Model}
	if r.MaxOutput > 0 {
		input.InferenceConfig = &types.InferenceConfiguration{MaxTokens: new(int32(min(r.MaxOutput, 1<<30)))}
	}
	point := types.CachePointBlock{Type: types.CachePointTypeDefault}
	if r.CacheTTL == "1h" {
		point.Ttl = types.CacheTTLOneHour
	}
	for i, text := range r.System {
		input.System = append(input.System, &types.SystemContentBlockMemberText{Value: text})
		if r.MarksSystem(i) {
			input.System = append(input.System, &types.SystemContentBlockMemberCachePoint{Value: point})
		}
	}
	// Converse cannot forbid tools, and takes no tool blocks without a tool list.
	convert := proseOf
	if len(r.Tools) > 0 && !r.ForbidTools {
		convert, input.ToolConfig = blocksOf, toolsOf(r.Tools)
		if !isFamily(r.Model, "claude") && !isFamily(r.Model, "nova") {
			convert = withoutStatus
		}
	}
	mark := func(blocks []types.ContentBlock) []types.ContentBlock {
		if isFamily(r.Model, "nova") && slices.ContainsFunc(blocks, isToolBlock) {
			return blocks // Nova refuses a cache point in such a message.
		}
		return append(blocks, &types.ContentBlockMemberCachePoint{Value: point})
	}
	for _, turn := range wire.Turns(r, convert, mark) {
		input.Messages = append(input.Messages, types.Message{Role: types.ConversationRole(turn.Role), Content: turn.Blocks})
	}
	if fields := additionalFields(r); len(fields) > 0 {
		input.AdditionalModelRequestFields = documentOf(wire.JSON(fields))
	}
	return input
}

func isFamily(name, family string) bool { return strings.Contains(strings.ToLower(name), family) }

func isToolBlock(block types.ContentBlock) bool {
	_, use := block.(*types.ContentBlockMemberToolUse)
	_, result := block.(*types.ContentBlockMemberToolResult)
	return use || result
}

// withoutStatus says in words that a call failed, since only Claude and Nova take a result's status.
func withoutStatus(m model.Message) []types.ContentBlock {
	if m.Role == model.Tool && m.Failed {
		m.Text, m.Failed = "[The call failed]\n"+m.Text, false
	}
	return blocksOf(m)
}

func additionalFields(r model.Request) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	if thinking, level := wire.ClaudeThinking(r.Model, r.Effort); thinking != "" && isFamily(r.Model, "claude") {
		fields["thinking"] = wire.JSON(map[string]string{"type": thinking})
		if level != "" {
			fields["output_config"] = wire.JSON(map[string]string{"effort": level})
		}
	}
	extra, _ := wire.Decode[map[string]json.RawMessage](r.ExtraBody) // Usually there is none.
	maps.Copy(fields, extra)
	return fields
}

func toolsOf(specs []model.ToolSpec) *types.ToolConfiguration {
	config := &types.ToolConfiguration{}
	for _, spec := range specs {
		tool := types.ToolSpecification{Name: &spec.Name, InputSchema: &types.ToolInputSchemaMemberJson{Value: documentOf(spec.Schema)}}
		if spec.Description != "" {
			tool.Description = &spec.Description
		}
		config.Tools = append(config.Tools, &types.ToolMemberToolSpec{Value: tool})
	}
	return config
}

func blocksOf(m model.Message) []types.ContentBlock {
	if m.Role == model.Tool {
		return []types.ContentBlock{resultOf(m)}
	}
	var blocks []types.ContentBlock
	for _, image := range m.Images {
		blocks = append(blocks, &types.ContentBlockMemberImage{Value: imageOf(image)})
	}
	for _, part := range wire.Parts(m) {
		switch part.Kind {
		case wire.Text:
			blocks = append(blocks, &types.ContentBlockMemberText{Value: part.Text})
		case wire.Call:
			use := types.ToolUseBlock{ToolUseId: &part.Call.ID, Name: &part.Call.Name, Input: documentOf([]byte(part.Call.Arguments))}
			blocks = append(blocks, &types.ContentBlockMemberToolUse{Value: use})
		case wire.Reasoning:
			kept, _ := wire.Decode[thought](part.Opaque) // Parts has checked that it is JSON.
			var content types.ReasoningContentBlock = &types.ReasoningContentBlockMemberRedactedContent{Value: kept.Redacted}
			if kept.Redacted == nil {
				content = &types.ReasoningContentBlockMemberReasoningText{Value: types.ReasoningTextBlock{Text: &kept.Text, Signature: &kept.Signature}}
			}
			blocks = append(blocks, &types.ContentBlockMemberReasoningContent{Value: content})
		}
	}
	return blocks
}

func resultOf(m model.Message) types.ContentBlock {
	result := types.ToolResultBlock{ToolUseId: &m.CallID, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: m.Text}}}
	for _, image := range m.Images {
		result.Content = append(result.Content, &types.ToolResultContentBlockMemberImage{Value: imageOf(image)})
	}
	if m.Failed {
		result.Status = types.ToolResultStatusError
	}
	return &types.ContentBlockMemberToolResult{Value: result}
}

func proseOf(m model.Message) []types.ContentBlock {
	return blocksOf(model.Message{Text: wire.Prose(m), Images: m.Images})
}

func imageOf(image model.Image) types.ImageBlock {
	return types.ImageBlock{
		Format: types.ImageFormat(strings.TrimPrefix(image.MediaType, "image/")),
		Source: &types.ImageSourceMemberBytes{Value: image.Data},
	}
}

// verbatim sends JSON as it is. The SDK's own encoder would write a map's keys
// in a new order each time, and so spoil the cache.
type verbatim struct {
	document.Interface
	data []byte
}

func (v verbatim) MarshalSmithyDocument() ([]byte, error) { return v.data, nil }

func documentOf(data []byte) document.Interface {
	return verbatim{document.NewLazyDocument(nil), bytes.TrimSpace(data)}
}
